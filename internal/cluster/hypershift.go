package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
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
	// Family holds its VMs. It is never nil, but may have no members.
	Family *Family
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
	for _, object := range sortedByName(b.in.Objects.HostedClusters) {
		infraNamespaces[nameOf(object)] = object.Spec.Platform.KubeVirt.Credentials.InfraNamespace
		paused[nameOf(object)] = wellknown.Paused(object.Spec.PausedUntil, b.Now)
		hosted := &HostedCluster{Namespace: controlPlaneNamespace(object.Namespace, object.Name), Name: object.Name}
		if limit := object.Spec.Autoscaling.MaxNodesTotal; valueOr(limit, 0) != 0 { // to the autoscaler, 0 is no limit
			hosted.MaxNodesTotal = limit
		}
		b.HostedClusters = append(b.HostedClusters, hosted)
	}
	machines := indexMachines(b.in.Objects.Machines)
	for _, object := range sortedByName(b.in.Objects.NodePools) {
		spec := &object.Spec
		if !slices.Contains([]string{"", "KubeVirt"}, spec.Platform.Type) {
			continue
		}
		plane := controlPlaneNamespace(object.Namespace, spec.ClusterName)
		hosted := types.NamespacedName{Namespace: object.Namespace, Name: spec.ClusterName}
		namespace := cmp.Or(infraNamespaces[hosted], plane)
		pool := &NodePool{
			Namespace: namespace, Name: object.Name, HostedCluster: spec.ClusterName, ControlPlane: plane,
			Replicas: valueOr(spec.Replicas, object.Status.Replicas), Min: spec.AutoScaling.Min, Max: spec.AutoScaling.Max,
			Family: b.family(namespace, "NodePool", object.Name),
		}
		b.NodePools = append(b.NodePools, pool)
		machines.adopt(pool.Family, object, paused[hosted] || wellknown.Paused(spec.PausedUntil, b.Now), b.Now)
	}
	for _, w := range b.Workloads {
		if w.VM != nil && !w.Leaving {
			machines.retire(w)
		}
	}
}
