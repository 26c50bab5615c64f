package report

import (
	"net/http"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// LastCycle returns a controller's last plan, or nil, and a sentence on what the controller is doing.
type LastCycle func() (p *plan.Plan, doing string)

// Handler serves the page of the last cycle at /, and nothing else. Without a plan its status is 503.
func Handler(last LastCycle) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		p, doing := last()
		shown := webPage{Lead: []string{"There is no plan to show."}}
		if p == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			shown = OfPlan(p, "").webPage() // doing says whether it is acted on
		}
		shown.Title, shown.Lead = "Last cycle", append(shown.Lead, doing)
		_ = shown.write(w) // it fails only if the reader has gone
	})
	return mux
}
