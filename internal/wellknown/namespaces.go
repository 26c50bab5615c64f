package wellknown

import "slices"

// OpenShiftNamespaces returns the names and patterns that OpenShift's descheduler operator always spares.
func OpenShiftNamespaces() []string {
	return []string{"kube-system", "hypershift", "openshift", "openshift-*"}
}

// PlatformNamespaces returns the names and patterns of the namespaces in which platforms run their own pods.
// harvester-public is not among them, as it holds users' VMs.
func PlatformNamespaces() []string {
	return slices.Concat(
		OpenShiftNamespaces(),
		[]string{"harvester-system", "longhorn-system", "rook-ceph", "rook-ceph-*"},
		// Rancher and its charts, the jobs of its Fleet workspaces, and the Rancher that Harvester can embed.
		[]string{"cattle-*", "fleet-default", "fleet-local", "rancher-vcluster"},
	)
}
