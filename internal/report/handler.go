package report

import (
	"net/http"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// ControllerView is what a controller's page shows.
type ControllerView struct {
	Cluster string
	// Plan is the last cycle's, or nil.
	Plan *plan.Plan
	// Doing is a sentence on what the controller is doing.
	Doing   string
	History *History
}

// Handler serves the controller's page at /, and nothing else. Without a plan its status is 503.
func Handler(view func() ControllerView) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		v := view()
		if v.Plan == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = v.webPage().write(w) // it fails only if the reader has gone
	})
	return mux
}

func (v ControllerView) webPage() webPage {
	shown := webPage{Lead: []string{"There is no plan to show."}}
	if v.Plan != nil {
		d := OfPlan(v.Plan, "") // Doing says whether it is acted on
		d.Cluster = v.Cluster
		shown = d.webPage()
	}
	shown.Title, shown.Lead = "Last cycle", append(shown.Lead, v.Doing)
	if v.History != nil {
		shown.Lead = append(shown.Lead, Escape(v.History.summary()))
		shown.Sections = append(shown.Sections, v.History.section())
	}
	return shown
}
