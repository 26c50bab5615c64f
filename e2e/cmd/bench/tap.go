package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// query is a request to Prometheus.
type query struct {
	method, uri string
	// encoding is what the program accepts.
	encoding string
	form     []byte
	answered time.Time
}

func (q query) send(ctx context.Context, prometheusURL string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, q.method, prometheusURL+q.uri, bytes.NewReader(q.form))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept-Encoding", cmp.Or(q.encoding, "identity"))
	return http.DefaultClient.Do(req)
}

// tap stands before Prometheus, notes the queries, and measures the answers.
type tap struct {
	*httptest.Server
	prometheusURL string

	mu      sync.Mutex
	queries []query
	traffic traffic
}

// traffic is what Prometheus has answered. The bytes are those of the bodies, as they were sent.
type traffic struct{ samples, bytes int }

func (t traffic) megabytes() float64 { return float64(t.bytes) / 1e6 }

func samplesIn(answer []byte, encoding string) (int, error) {
	if encoding == "gzip" {
		unpacked, err := gzip.NewReader(bytes.NewReader(answer))
		if err != nil {
			return 0, err
		}
		if answer, err = io.ReadAll(unpacked); err != nil {
			return 0, err
		}
	}
	return bytes.Count(answer, []byte(`"]`)), nil // a sample is [TIME,"VALUE"]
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
	q := query{method: r.Method, uri: r.RequestURI, encoding: r.Header.Get("Accept-Encoding"), form: form}
	resp, err := q.send(r.Context(), t.prometheusURL)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	samples, err := samplesIn(answer, resp.Header.Get("Content-Encoding"))
	if err != nil {
		return err
	}
	t.mu.Lock()
	q.answered = time.Now()
	t.queries = append(t.queries, q)
	t.traffic = traffic{t.traffic.samples + samples, t.traffic.bytes + len(answer)}
	t.mu.Unlock()
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	_, err = w.Write(answer)
	return err
}

func (t *tap) seen() ([]query, traffic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.queries), t.traffic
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
