package wellknown

// The descheduler's annotations. Only their presence counts.
const (
	// EvictAnnotation lifts a pod's protections.
	EvictAnnotation = "descheduler.alpha.kubernetes.io/evict"
	// PreferNoEvictionAnnotation asks that a workload stay. KubeVirt copies it from a VM to its launcher.
	PreferNoEvictionAnnotation = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
)
