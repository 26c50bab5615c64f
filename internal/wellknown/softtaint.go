package wellknown

// SoftTaint is the key of one of virt-rebalancer's PreferNoSchedule taints.
type SoftTaint string

// The first two keys are OpenShift's, so that existing tolerations keep working.
const (
	// Appropriate marks a node that is at least moderately loaded.
	Appropriate SoftTaint = "nodeutilization.descheduler.openshift.io/appropriate"
	// Overutilized marks a hot node.
	Overutilized SoftTaint = "nodeutilization.descheduler.openshift.io/overutilized"
	// Compacting marks a node that is being emptied.
	Compacting SoftTaint = "virt-rebalancer.io/compacting"
)
