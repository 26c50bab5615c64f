package wellknown

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations by which a node, or a pod on it, asks an autoscaler to keep the node.
const (
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	SafeToEvictAnnotation       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisruptAnnotation      = "karpenter.sh/do-not-disrupt"
)

// ClusterAutoscalerPrefix begins the key of each of its annotations.
const ClusterAutoscalerPrefix = "cluster-autoscaler.kubernetes.io/"

// RemovalTaints says what each taint of an autoscaler announces about its node.
var RemovalTaints = map[string]string{
	"ToBeDeletedByClusterAutoscaler":       "cluster-autoscaler is removing it",
	"DeletionCandidateOfClusterAutoscaler": "cluster-autoscaler is about to remove it",
	"karpenter.sh/disrupted":               "Karpenter is removing it",
	"karpenter.sh/disruption":              "Karpenter is removing it", // before its version 1
}

// AutoscalerOf names the autoscaler whose marks a node bears, if it bears any. Whoever opts a node out of scale-down has one too.
func AutoscalerOf(node *corev1.Node) string {
	if node.Labels["karpenter.sh/nodepool"] != "" {
		return "Karpenter"
	}
	for key := range node.Annotations {
		if strings.HasPrefix(key, ClusterAutoscalerPrefix) {
			return "cluster-autoscaler"
		}
	}
	for _, taint := range node.Spec.Taints {
		if strings.HasSuffix(taint.Key, "ClusterAutoscaler") {
			return "cluster-autoscaler"
		}
	}
	return ""
}
