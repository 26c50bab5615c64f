package apiretry

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// server fails its first requests with a status or an error, and keeps the bodies of all.
type server struct {
	failures, status int
	header           http.Header
	err              error
	bodies           []string
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	s.bodies = append(s.bodies, string(body))
	switch {
	case len(s.bodies) > s.failures:
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	case s.err != nil:
		return nil, s.err
	}
	return &http.Response{StatusCode: s.status, Header: s.header, Body: http.NoBody}, nil
}

// send takes a method, a path and perhaps a content type.
func (s *server) send(ctx context.Context, line string) {
	words := append(strings.Fields(line), "")
	request, _ := http.NewRequestWithContext(ctx, words[0], words[1], strings.NewReader("body"))
	request.Header.Set("Content-Type", words[2])
	if response, err := Wrap(s).RoundTrip(request); err == nil {
		_ = response.Body.Close()
	}
}

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for _, c := range []struct {
		request string
		server  server
		tries   int
	}{
		{"GET /pods", server{failures: 1, status: 503}, 2},
		{"GET /pods", server{failures: 2, status: 502}, 3},
		{"GET /pods", server{failures: 99, status: 504}, 4},
		{"GET /pods", server{failures: 1, err: io.EOF}, 2},
		{"GET /pods", server{failures: 1, status: 500}, 1},
		{"GET /pods", server{failures: 1, status: 503, header: http.Header{"Retry-After": {"1"}}}, 1},
		{"PUT /leases/a", server{failures: 1, err: syscall.ECONNRESET}, 2},
		{"PATCH /nodes/a application/merge-patch+json", server{failures: 1, status: 503}, 2},
		{"PATCH /nodes/a application/json-patch+json", server{failures: 1, status: 503}, 1},
		{"POST /virtualmachineinstancemigrations", server{failures: 1, status: 503}, 2},
		{"POST /events", server{failures: 1, status: 503}, 1},
		{"POST /pods/a/eviction", server{failures: 1, status: 504}, 1},
		{"POST /pods/a/eviction", server{failures: 1, err: io.EOF}, 1},
		{"POST /pods/a/eviction", server{failures: 1, err: refused}, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			if c.server.send(t.Context(), c.request); strings.Join(c.server.bodies, "") != strings.Repeat("body", c.tries) {
				t.Errorf("%s: got %+v, want %d tries", c.request, c.server, c.tries)
			}
		})
	}
}

func TestNothingIsRepeatedPastTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 200 * time.Millisecond
		for _, deadline := range []time.Duration{limit, time.Hour} {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			time.AfterFunc(limit, cancel)
			s, began := server{failures: 99, status: 503}, time.Now()
			if s.send(ctx, "GET /pods"); len(s.bodies) != 2 || time.Since(began) > limit {
				t.Errorf("%d tries took %s", len(s.bodies), time.Since(began))
			}
		}
	})
}
