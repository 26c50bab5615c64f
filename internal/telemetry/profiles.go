package telemetry

import (
	"net/http"
	"net/http/pprof"
)

// Profiles serves Go's profiles. It leaves out the command line, which may hold a token.
func Profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}
