package policy

import (
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Scope says which workloads a goal may move. A nil selector selects all.
type Scope struct {
	Namespaces        Namespaces
	NamespaceSelector labels.Selector
	// Selector is matched against the labels of a pod, or of a VM's launcher.
	Selector labels.Selector
	// Destinations narrows the nodes to which this goal may move a workload.
	Destinations labels.Selector
	Protect      Protections
}

// Protections keep pods from being evicted. A VM is migrated, which loses nothing, so only
// Unless, the priority and MinAge bind it. The descheduler's evict annotation lifts them all.
type Protections struct {
	// Unless protects every workload that it does not select.
	Unless labels.Selector
	// LocalStorage protects pods with emptyDir or hostPath volumes.
	LocalStorage bool
	// PVC protects pods with persistent volume claims: of the StorageClasses, if any are named.
	PVC            bool
	StorageClasses []string
	// Priority protects workloads of this priority or higher. Nil protects none.
	Priority *int32
	// PriorityClass names a class whose value does the same. If it does not exist, all are protected.
	PriorityClass string
	// PreferNoEviction protects pods that carry the descheduler's annotation of that name.
	PreferNoEviction bool
	// WithoutBudget protects pods that no PodDisruptionBudget covers.
	WithoutBudget bool
	// MinReplicas protects the pods of an owner that has fewer.
	MinReplicas int
	// MinAge protects workloads that started more recently.
	MinAge time.Duration

	// EvictDaemonSetPods lets Lifecycle evict them. No other goal could move one.
	EvictDaemonSetPods bool
	// EvictFailedBarePods lets Lifecycle remove failed pods that have no owner.
	EvictFailedBarePods bool
	// EvictVitalPods lifts the protection of hosted etcd, a hosted control plane's
	// only Ready replica, KubeVirt's components, Prometheus, and virt-rebalancer itself.
	EvictVitalPods bool
}

// Namespaces narrows a goal to some namespaces. Entries may be shell patterns, such as openshift-*.
type Namespaces struct {
	// Include allows every namespace when it is empty.
	Include []string
	Exclude []string
}

// Allows reports whether workloads of the namespace may move.
func (n Namespaces) Allows(namespace string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // readers refuse malformed patterns
		return matched
	}
	return !slices.ContainsFunc(n.Exclude, matches) &&
		(len(n.Include) == 0 || slices.ContainsFunc(n.Include, matches))
}
