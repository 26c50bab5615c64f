package wellknown

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PostgresClusterLabel is on the instances of a CloudNativePG cluster.
const PostgresClusterLabel = "cnpg.io/cluster"

const (
	appLabel = "app"
	rookOSD  = "rook-ceph-osd"
)

// HostService reports whether an operator makes the pod for one host, and guards it with a budget until that host may go down.
// These are Longhorn's managers, and the guards of OpenShift's control plane.
func HostService(pod metav1.Object) bool {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind == "InstanceManager" || owner.Kind == "BackingImageManager"
	}
	return pod.GetLabels()[appLabel] == "guard" && strings.HasPrefix(pod.GetNamespace(), "openshift-")
}

// HostAgent reports whether the pod is one of Rook's, of which each host has its own as if from a DaemonSet.
func HostAgent(pod metav1.Object) bool {
	return slices.Contains([]string{"rook-ceph-crashcollector", "rook-ceph-exporter"}, pod.GetLabels()[appLabel])
}

// ReleasedOSD reports whether a budget shows that Rook lets an OSD go which no budget covers. Once one OSD
// of a drained host is down, Rook replaces its budget with one for each of the other failure domains.
func ReleasedOSD(pod metav1.Object, budget string) bool {
	return pod.GetLabels()[appLabel] == rookOSD && strings.HasPrefix(budget, rookOSD+"-")
}

// ReturnsWithHealth reports whether the budget is Rook's usual one for OSDs, which it removes while Ceph is not healthy.
func ReturnsWithHealth(budget string) bool { return budget == rookOSD }
