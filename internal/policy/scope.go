package policy

import (
	"path"
	"slices"
)

// Scope says which workloads a goal may move.
type Scope struct {
	Namespaces Namespaces
	Protect    Protections
}

// Protections keep pods from being evicted. A VM is migrated, which loses
// nothing, so of these only Priority binds it.
type Protections struct {
	// LocalStorage protects pods with emptyDir or hostPath volumes.
	LocalStorage bool
	// PVC protects pods with persistent volume claims.
	PVC bool
	// Priority protects workloads of this priority or higher. Nil protects none.
	Priority *int32
	// PreferNoEviction protects pods that carry the descheduler's annotation of that name.
	PreferNoEviction bool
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
