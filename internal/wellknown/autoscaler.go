package wellknown

// The annotations by which a node, or a pod on it, asks an autoscaler to keep the node.
const (
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	SafeToEvictAnnotation       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisruptAnnotation      = "karpenter.sh/do-not-disrupt"
)

// RemovalTaints says what each taint of an autoscaler announces about its node.
var RemovalTaints = map[string]string{
	"ToBeDeletedByClusterAutoscaler":       "cluster-autoscaler is removing it",
	"DeletionCandidateOfClusterAutoscaler": "cluster-autoscaler is about to remove it",
	"karpenter.sh/disrupted":               "Karpenter is removing it",
	"karpenter.sh/disruption":              "Karpenter is removing it", // before its version 1
}
