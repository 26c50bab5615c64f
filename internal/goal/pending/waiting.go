package pending

import (
	"cmp"
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// provisioningTime is how long cluster-autoscaler gives a new node, by default.
const provisioningTime = 15 * time.Minute

// KeepRoom keeps the room that the scheduler is about to give to a VM, so that no move takes it. It is for every policy.
func KeepRoom(s *search.Simulation) {
	waiting := slices.DeleteFunc(slices.Clone(s.Ledger.Unscheduled), func(u *cluster.Unscheduled) bool {
		return u.Awaits.Refused() || s.Ledger.Nominated(u) != nil
	})
	begun := map[*cluster.Unscheduled]bool{}
	for _, u := range waiting {
		begun[u] = s.Eligibility.RoomFor(u).Host != nil
	}
	slices.SortStableFunc(waiting, func(a, b *cluster.Unscheduled) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), search.FalseFirst(begun[b], begun[a]), cluster.LargestFirst(a.Workload, b.Workload), byTurn(a, b))
	})
	for _, u := range waiting {
		keep(s, u)
	}
}

// keep nominates a host that has room for the VM or is about to, if there is one. That on which room was made for it comes first.
func keep(s *search.Simulation, u *cluster.Unscheduled) bool {
	start, made := s.Fit.Start(u), s.Eligibility.RoomFor(u).Host
	var best *cluster.Node
	for _, n := range s.Ledger.Nodes {
		if s.Fit.Emptying(n) == fit.Drained || !s.Ledger.On(n).HasRoomSoon(u.Workload) || start.ButForRoom(n).Refused() {
			continue
		}
		if best == nil || n == made || (best != made && s.FullestFirst(n, best) > 0) {
			best = n
		}
	}
	if best != nil {
		s.Ledger.Nominate(u.Workload, best)
	}
	return best != nil
}

// Waiting returns the VMs for which the goal may make room, in their turn.
func Waiting(s *search.Simulation) (waiting []*cluster.Unscheduled) {
	for _, u := range s.Ledger.Unscheduled {
		if waits(s, u) {
			waiting = append(waiting, u)
		}
	}
	slices.SortStableFunc(waiting, byTurn)
	return waiting
}

func waits(s *search.Simulation, u *cluster.Unscheduled) bool {
	return !u.Awaits.Refused() && s.Ledger.Nominated(u) == nil && !leftAlone(s, u).Refused()
}

// leftAlone says why no room is made for a VM that lacks it.
func leftAlone(s *search.Simulation, u *cluster.Unscheduled) move.Refusal {
	switch {
	case !s.Policy.Namespaces.Allows(u.Namespace.Name):
		return move.Refuse(move.OutOfScope, "the policy leaves the namespace %s alone", u.Namespace.Name)
	case !u.Scheduler.Predictable():
		return move.Refuse(move.LandingUnknown, "whether the scheduler %s would use the room cannot be predicted", u.Scheduler.Name)
	case s.Ledger.Now.Sub(u.Since) < provisioningTime:
		return awaitsAutoscaler(s, u)
	}
	return move.Refusal{}
}

// awaitsAutoscaler refuses if a node is joining that is large enough, or if an autoscaler could add one.
func awaitsAutoscaler(s *search.Simulation, u *cluster.Unscheduled) move.Refusal {
	l := s.Ledger
	wait := provisioningTime - l.Now.Sub(u.Since).Round(time.Second)
	for _, n := range l.Nodes {
		if u.Requests.Of(cluster.Memory) > n.Allocatable(cluster.Memory) || u.Requests.Of(cluster.CPU) > n.Allocatable(cluster.CPU) {
			continue
		}
		joining := !n.Ready || n.Object.Labels[virtv1.NodeSchedulable] == ""
		if joining && !n.Object.CreationTimestamp.Time.Before(u.Since) {
			return move.Refuse(move.AwaitsAutoscaler, "the new node %s is joining the cluster, and has another %s", n.Name, wait)
		}
		if autoscaler := wellknown.AutoscalerOf(n.Object); autoscaler != "" && !s.Fit.Bars(u.Workload, n).Refused() {
			return move.Refuse(move.AwaitsAutoscaler, "%s can add a node like %s, and has another %s to do so", autoscaler, n.Name, wait)
		}
	}
	return move.Refusal{}
}

// suitable returns the policy's hosts that suit the VM but for room.
func suitable(s *search.Simulation, u *cluster.Unscheduled) []*cluster.Node {
	start := s.Fit.Start(u)
	return slices.DeleteFunc(slices.Clone(s.Ledger.Nodes), func(n *cluster.Node) bool {
		return !s.Fit.InScope(n) || n.MarkedForDeletion != "" || n.HasDrainTaint || start.ButForRoom(n).Refused()
	})
}

// Wanted returns a VM that waits for room for each host that would suit it, and each nominated VM for its host.
func Wanted(s *search.Simulation) map[*cluster.Node]*cluster.Workload {
	wanted := map[*cluster.Node]*cluster.Workload{}
	for _, n := range s.Ledger.Nominations() {
		wanted[n.Node] = n.Workload
	}
	if s.Policy.Goals.Pending == nil {
		return wanted
	}
	for _, u := range Waiting(s) {
		for _, n := range suitable(s, u) {
			wanted[n] = cmp.Or(wanted[n], u.Workload)
		}
	}
	return wanted
}
