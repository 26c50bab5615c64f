package saved

import "github.com/virt-rebalancer/virt-rebalancer/internal/object"

// hyperShiftCopier copies HyperShift's objects, whose types already hold only what is read.
type hyperShiftCopier struct{ copier }

func (c hyperShiftCopier) nodePool(pool *object.NodePool) *object.NodePool {
	kept := &object.NodePool{ObjectMeta: c.identity(pool.ObjectMeta), Spec: pool.Spec, Status: pool.Status}
	kept.Spec.ClusterName = c.name(pool.Spec.ClusterName)
	return kept
}

func (c hyperShiftCopier) hostedCluster(hosted *object.HostedCluster) *object.HostedCluster {
	kept := &object.HostedCluster{ObjectMeta: c.identity(hosted.ObjectMeta), Spec: hosted.Spec}
	credentials := &kept.Spec.Platform.KubeVirt.Credentials
	credentials.InfraNamespace = c.name(credentials.InfraNamespace)
	return kept
}

func (c hyperShiftCopier) machine(machine *object.Machine) *object.Machine {
	kept := &object.Machine{ObjectMeta: c.meta(machine.ObjectMeta), Spec: machine.Spec}
	kept.Spec.InfrastructureRef.Name = c.name(machine.Spec.InfrastructureRef.Name)
	return kept
}
