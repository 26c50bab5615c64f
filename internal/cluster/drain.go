package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// taintDelay is how long after a cordon Kubernetes may take to taint the node.
const taintDelay = 5 * time.Second

// MustLeave reports whether a drain of the workload's node has to move or evict it.
func (s *Snapshot) MustLeave(w *Workload) bool {
	return (w.Occupies() || w.HostService) && !s.cameBack(w)
}

// cameBack holds for the replacement of a pod that was evicted to wait for its host, if the cordon
// has not kept that away. Evicting it again would never end.
func (s *Snapshot) cameBack(w *Workload) bool {
	if w.VM != nil || !w.Node.Cordoned {
		return false
	}
	since := s.Run.Started
	for _, taint := range w.Node.Object.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			since = taint.TimeAdded.Add(-taintDelay)
		}
	}
	return !since.IsZero() && slices.ContainsFunc(s.History, func(r move.Record) bool {
		return r.WaitsForHost() && r.From == w.Node.Name && r.Namespace == w.Namespace.Name && r.Owner == w.Owner() && r.UID != w.UID &&
			!r.Started.Before(since) && !w.Pod.CreationTimestamp.Time.Before(r.Started.Add(-time.Second))
	})
}

// Lifts reports whether an operator can be expected to let the pod go, once its node is cordoned.
func (b *Budget) Lifts(w *Workload) bool {
	switch {
	case w.Pod.Labels[wellknown.PostgresClusterLabel] != "":
		return w.OwnerGroup != nil && len(w.OwnerGroup.Members) > 1 // CloudNativePG switches over to another instance
	case w.ControlPlane() != nil:
		return false // HyperShift never changes its budgets for a drain
	}
	return w.HostService || b.Operated
}

// Released reports whether the operator of a pod that no budget covers has left it uncovered, so that it can be evicted.
func (w *Workload) Released() bool {
	if w.Pod.Labels[wellknown.PostgresClusterLabel] != "" {
		// The one replica of a cluster of two instances never has a budget.
		return w.OwnerGroup != nil && slices.ContainsFunc(w.OwnerGroup.Members, func(other *Workload) bool {
			return other.Ready && other.Node != w.Node && len(other.Budgets()) > 0
		})
	}
	return slices.ContainsFunc(w.Namespace.Budgets, func(b *Budget) bool { return wellknown.ReleasedOSD(w.Pod, b.Name) })
}
