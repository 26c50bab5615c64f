package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// query is a request to Prometheus.
type query struct {
	method, uri string
	form        []byte
	answered    time.Time
}

func (q query) send(ctx context.Context, prometheusURL string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, q.method, prometheusURL+q.uri, bytes.NewReader(q.form))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return http.DefaultClient.Do(req)
}

// tap stands before Prometheus, notes the queries, and counts the samples in the answers.
type tap struct {
	*httptest.Server
	prometheusURL string

	mu      sync.Mutex
	queries []query
	samples int
}

func newTap(prometheusURL string) *tap {
	t := &tap{prometheusURL: prometheusURL}
	t.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := t.relay(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}))
	return t
}

func (t *tap) relay(w http.ResponseWriter, r *http.Request) error {
	form, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	q := query{method: r.Method, uri: r.RequestURI, form: form}
	resp, err := q.send(r.Context(), t.prometheusURL)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	t.mu.Lock()
	q.answered = time.Now()
	t.queries = append(t.queries, q)
	t.samples += bytes.Count(answer, []byte(`"]`)) // a sample is [TIME,"VALUE"]
	t.mu.Unlock()
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	w.WriteHeader(resp.StatusCode)
	_, err = w.Write(answer)
	return err
}

func (t *tap) seen() (queries []query, samples int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.queries), t.samples
}

// endedBursts counts the queries after which there was none for the length of a pause.
func (t *tap) endedBursts(pause time.Duration) (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := time.Now()
	for _, q := range slices.Backward(t.queries) {
		if next.Sub(q.answered) >= pause {
			n++
		}
		next = q.answered
	}
	return n
}
