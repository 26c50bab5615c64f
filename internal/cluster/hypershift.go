package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// NodePool is a hosted cluster's set of like worker VMs.
type NodePool struct {
	// Namespace is that of its VMs.
	Namespace, Name, HostedCluster string
	// ControlPlane is the Namespace of its HostedCluster. It differs from the pool's own with external infrastructure.
	ControlPlane string
	// Replicas is the size asked for or, where an autoscaler decides, the size that it has.
	Replicas int
	// Min and Max bound its autoscaler. They are nil without one.
	Min, Max *int
	// OwnerGroup holds its VMs. It is never nil, but may have no members.
	OwnerGroup *OwnerGroup
}

// HostedCluster is a cluster whose control plane runs in this one.
type HostedCluster struct {
	// Namespace is that of its control plane.
	Namespace, Name string
	// MaxNodesTotal bounds its autoscaler over all pools. It is nil if nothing does.
	MaxNodesTotal *int
}

func controlPlaneNamespace(namespace, hostedCluster string) string {
	return namespace + "-" + strings.ReplaceAll(hostedCluster, ".", "-")
}

// addHyperShift adds the hosted clusters and their pools of VMs, and marks the VMs that are about to be deleted.
func (b *builder) addHyperShift() {
	infraNamespaces, paused := map[types.NamespacedName]string{}, map[types.NamespacedName]bool{}
	for _, obj := range object.SortedByName(b.Objects.HostedClusters) {
		infraNamespaces[nameOf(obj)] = obj.Spec.Platform.KubeVirt.Credentials.InfraNamespace
		paused[nameOf(obj)] = b.clock.paused(obj.Spec.PausedUntil)
		hosted := &HostedCluster{Namespace: controlPlaneNamespace(obj.Namespace, obj.Name), Name: obj.Name}
		if limit := obj.Spec.Autoscaling.MaxNodesTotal; valueOr(limit, 0) != 0 { // to the autoscaler, 0 is no limit
			hosted.MaxNodesTotal = limit
		}
		b.HostedClusters = append(b.HostedClusters, hosted)
	}
	machines := indexMachines(b.Objects.Machines)
	for _, obj := range object.SortedByName(b.Objects.NodePools) {
		spec := &obj.Spec
		if !slices.Contains([]string{"", "KubeVirt"}, spec.Platform.Type) {
			continue
		}
		plane := controlPlaneNamespace(obj.Namespace, spec.ClusterName)
		hosted := types.NamespacedName{Namespace: obj.Namespace, Name: spec.ClusterName}
		namespace := cmp.Or(infraNamespaces[hosted], plane)
		pool := &NodePool{
			Namespace: namespace, Name: obj.Name, HostedCluster: spec.ClusterName, ControlPlane: plane,
			Replicas: valueOr(spec.Replicas, obj.Status.Replicas), Min: spec.AutoScaling.Min, Max: spec.AutoScaling.Max,
			OwnerGroup: b.ownerGroups.get(namespace, "NodePool", obj.Name),
		}
		b.NodePools = append(b.NodePools, pool)
		machines.adopt(pool.OwnerGroup, obj, paused[hosted] || b.clock.paused(spec.PausedUntil), b.clock)
	}
	for _, w := range b.Workloads {
		if w.VM != nil && !w.Terminating {
			machines.markForDeletion(w)
		}
	}
}
