package cluster

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Layouts builds one cluster's snapshots, one after another. While nothing changes that a snapshot
// rests on, the next shares all its indexes. The zero value is ready, and it is not safe for concurrent use.
type Layouts struct {
	cache Cache
	last  *Snapshot
}

// Build gives what the function Build gives.
func (l *Layouts) Build(in Input) *Snapshot {
	if l.last == nil || !l.last.holdsFor(&in) {
		l.last = nil // so that it can be collected meanwhile
		l.last = l.cache.Build(in)
		return l.last
	}
	next := *l.last
	next.Input, l.last = in, &next
	return l.last
}

func (s *Snapshot) holdsFor(in *Input) bool {
	return s.clock.holdsAt(in.Now) && s.Namespace == in.Namespace && slices.Equal(s.Input.Warnings, in.Warnings) &&
		sameObjects(&s.Objects, &in.Objects) && reflect.DeepEqual(s.Schedulers, in.Schedulers) && reflect.DeepEqual(s.History, in.History)
}

// sameObjects knows objects by their addresses, as a Cache does.
func sameObjects(a, b *object.Lists) bool {
	return slices.Equal(a.Pods, b.Pods) && slices.Equal(a.VMIs, b.VMIs) && slices.Equal(a.Namespaces, b.Namespaces) &&
		slices.Equal(a.Claims, b.Claims) && slices.Equal(a.Volumes, b.Volumes) && slices.Equal(a.CSINodes, b.CSINodes) &&
		slices.Equal(a.Quotas, b.Quotas) && slices.Equal(a.Services, b.Services) && slices.Equal(a.Budgets, b.Budgets) &&
		slices.Equal(a.PriorityClasses, b.PriorityClasses) && slices.Equal(a.Schedulers, b.Schedulers) &&
		slices.Equal(a.Migrations, b.Migrations) && slices.Equal(a.MigrationPolicies, b.MigrationPolicies) && slices.Equal(a.KubeVirts, b.KubeVirts) &&
		slices.Equal(a.NodePools, b.NodePools) && slices.Equal(a.HostedClusters, b.HostedClusters) && slices.Equal(a.Machines, b.Machines) &&
		slices.EqualFunc(a.Nodes, b.Nodes, sameNode)
}

// sameNode looks past heartbeats, which replace some node's object in nearly every cycle.
func sameNode(a, b *corev1.Node) bool {
	return a == b || equality.Semantic.DeepEqual(withoutHeartbeat(*a), withoutHeartbeat(*b))
}

func withoutHeartbeat(node corev1.Node) corev1.Node {
	node.ResourceVersion, node.ManagedFields = "", nil
	node.Annotations, node.Status.Conditions = maps.Clone(node.Annotations), slices.Clone(node.Status.Conditions)
	delete(node.Annotations, virtv1.VirtHandlerHeartbeat)
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
	}
	return node
}
