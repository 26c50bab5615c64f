package fit

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// Independent reports whether nothing that runs elsewhere, but for its requests, decides where the workload can start.
func Independent(w *cluster.Workload) bool {
	return len(w.Ports)+len(w.Attachments) == 0 && !slices.ContainsFunc(w.Terms, binds)
}

// OnlyHostsMatter reports whether another workload can close no node to this one but that on which it starts.
func OnlyHostsMatter(w *cluster.Workload) bool {
	return !slices.ContainsFunc(w.Terms, func(ref cluster.TermRef) bool {
		return binds(ref) && (ref.Term.Kind != cluster.AntiAffinity || !ref.Term.Topology.PerHost())
	})
}

// binds reports whether the scheduler's filters ask about a term for a workload.
func binds(ref cluster.TermRef) bool {
	repels := ref.Term.Kind == cluster.AntiAffinity || ref.Term.Kind == cluster.LauncherAntiAffinity
	return ref.Term.Required && (ref.Declares || (repels && ref.Member))
}
