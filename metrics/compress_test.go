package metrics_test

import (
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestAnswersAreAskedForCompressed(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Accept-Encoding"); got != "gzip" {
			t.Errorf("the client accepts %q", got)
		}
		plain, packed := httptest.NewRecorder(), gzip.NewWriter(w)
		answerNothing(plain, r)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = plain.Body.WriteTo(packed)
		_ = packed.Close()
	})
	if load, err := read(t, metrics.Config{URL: url}, anyQuery); err != nil || len(load.Warnings) > 0 {
		t.Errorf("got %+v, %v", load, err)
	}
}
