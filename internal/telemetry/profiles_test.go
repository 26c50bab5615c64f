package telemetry

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestProfilesAreServedButNotTheCommandLine(t *testing.T) {
	for name, want := range map[string]int{"heap": http.StatusOK, "goroutine": http.StatusOK, "cmdline": http.StatusNotFound} {
		answer := httptest.NewRecorder()
		Profiles().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/debug/pprof/"+name, nil))
		if answer.Code != want {
			t.Errorf("%s answers %d, want %d", name, answer.Code, want)
		}
	}
}
