package wellknown

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations of a namespace from which admission fills in its pods.
const (
	// NodeSelectorAnnotation has an effect only where the PodNodeSelector plugin is on.
	NodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
	// DefaultTolerationsAnnotation holds a list in JSON.
	DefaultTolerationsAnnotation = "scheduler.alpha.kubernetes.io/defaultTolerations"
	// ProjectNodeSelectorAnnotation is OpenShift's. Even when empty, it displaces the cluster's defaultNodeSelector.
	ProjectNodeSelectorAnnotation = "openshift.io/node-selector"
)

// StorageClassQuotaInfix stands between a storage class and a resource in the name of a quota's limit.
const StorageClassQuotaInfix = ".storageclass.storage.k8s.io/"

// IsConditionTaint reports whether Kubernetes itself sets the taint, to mirror a node's state.
func IsConditionTaint(key string) bool { return strings.HasPrefix(key, "node.kubernetes.io/") }

// IsToleratedByDefault reports whether admission gives pods a toleration of the taint without being asked.
func IsToleratedByDefault(key string) bool {
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable || key == corev1.TaintNodeMemoryPressure
}
