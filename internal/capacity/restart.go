package capacity

import (
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

const restartBudget = 2000

// restarter places the VMs of lost nodes on the others, by the scheduler's rules alone.
type restarter struct{ sim *search.Simulation }

// stranded names the VMs that could restart nowhere. It leaves the simulation as it was.
func (r restarter) stranded(lost []*cluster.Node) []StrandedVM {
	r.sim.SetEmptying(fit.Drained, lost...)
	defer r.sim.SetEmptying(fit.NotEmptied, lost...)
	var queue []*cluster.Workload
	for _, n := range lost {
		queue = append(queue, slices.DeleteFunc(r.sim.Ledger.On(n).Occupants(), func(w *cluster.Workload) bool { return w.VM == nil })...)
	}
	slices.SortStableFunc(queue, search.LargestFirst)
	packer, stranded := search.Packer{Sim: r.sim, Destinations: r.destinations}, []StrandedVM{}
	if _, ok := packer.All(queue, 0, restartBudget); ok {
		return stranded
	}
	_, unplaced := packer.Some(queue, 0, 0, r.whyNot)
	for _, vm := range unplaced {
		stranded = append(stranded, StrandedVM{vm.Workload.Namespace.Name, vm.Workload.Name, vm.Why.Reason, vm.Why.Detail()})
	}
	return stranded
}

func (r restarter) survives(n *cluster.Node) bool {
	return n.Ready && r.sim.Fit.Emptying(n) != fit.Drained
}

func (r restarter) destinations(w *cluster.Workload) iter.Seq[*cluster.Node] {
	return func(yield func(*cluster.Node) bool) {
		restart := r.sim.Fit.Restart(w)
		for _, n := range r.sim.Ledger.Nodes {
			if r.survives(n) && !restart(n).Refused() && !yield(n) {
				return
			}
		}
	}
}

func (r restarter) whyNot(w *cluster.Workload) move.Refusal {
	why, restart := move.Refuse(move.NodeUnavailable, "no node would be left"), r.sim.Fit.Restart(w)
	for _, n := range r.sim.Ledger.Nodes {
		if !r.survives(n) {
			continue
		}
		if why = restart(n); !r.sim.Fit.Suits(w.Requirements, n).Refused() && why.Reason != move.WorkloadRule {
			break // a node that lacks only room says most
		}
	}
	return why
}
