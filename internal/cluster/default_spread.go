package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// addDefaultSpread gives a workload that has no constraints of its own those of its scheduler.
// They select the pods that share all its Services and, if it is a replica, its owner.
func (b *termBuilder) addDefaultSpread(w *Workload) {
	if w.Scheduler.DefaultingType != policy.ListDefaulting || w.Ownership == NodeBound {
		return
	}
	served := labels.Set{}
	for _, service := range w.Services() {
		maps.Copy(served, service.selector)
	}
	peers := selection{namespaces: []string{w.Namespace.Name}, pods: &metav1.LabelSelector{MatchLabels: served}}
	if w.IsReplica() {
		peers.owner = w.OwnerGroup
	} else if len(served) == 0 {
		return
	}
	for _, c := range w.Scheduler.DefaultConstraints {
		b.declare(w, b.spreadTerm(corev1.TopologySpreadConstraint{
			TopologyKey: c.TopologyKey, MaxSkew: int32(c.MaxSkew), WhenUnsatisfiable: c.WhenUnsatisfiable,
		}), peers)
	}
}

// IsReplica reports whether the workload has one of the owners whose pods the scheduler spreads by default.
func (w *Workload) IsReplica() bool {
	return w.VM == nil && w.OwnerGroup != nil && slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, w.OwnerGroup.Kind)
}
