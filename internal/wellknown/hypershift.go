package wellknown

import (
	"strconv"
	"time"
)

// The labels that HyperShift and Cluster API put on a node pool's VMs and on a control plane's pods.
const (
	NodePoolLabel           = "hypershift.openshift.io/nodepool-name"
	InfraIDLabel            = "hypershift.openshift.io/infra-id"
	HostedControlPlaneLabel = "hypershift.openshift.io/hosted-control-plane"
	MachineNameLabel        = "capk.cluster.x-k8s.io/kubevirt-machine-name"
	MachineNamespaceLabel   = "capk.cluster.x-k8s.io/kubevirt-machine-namespace"
)

// The annotations of a Machine.
const (
	// DeleteMachineAnnotation picks the Machine that the next scale-down deletes.
	DeleteMachineAnnotation = "cluster.x-k8s.io/delete-machine"
	// MachinePoolAnnotation names the Machine's NodePool, as namespace/name.
	MachinePoolAnnotation = "hypershift.openshift.io/nodePool"
)

// Paused reads the pausedUntil of a NodePool or a HostedCluster, which is a boolean or a time.
func Paused(until string, now time.Time) bool {
	if end, err := time.Parse(time.RFC3339, until); err == nil {
		return now.Before(end)
	}
	paused, _ := strconv.ParseBool(until) // HyperShift goes on where it cannot read the value
	return paused
}
