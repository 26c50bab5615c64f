package doctor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func checkState(e *exam) Findings {
	name := e.Input.Namespace
	switch {
	case e.Server == nil:
		return nil // a snapshot keeps no state
	case slices.ContainsFunc(e.Input.Objects.Namespaces, func(n *corev1.Namespace) bool { return n.Name == name }):
		return Findings{fine("history and the lease are kept in the namespace %s", name)}
	}
	return Findings{warning("there is no namespace "+name+", so 'rebalance' keeps no history and 'run' can hold no lease",
		"kubectl create namespace "+name+", or name another with --state-namespace")}
}
