package saved

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// nodeCopier copies Nodes and CSINodes.
type nodeCopier struct{ copier }

// nodes keeps, of each node's images, those that some pod runs.
func (c nodeCopier) nodes(nodes []*corev1.Node, pods []*object.Pod) []*corev1.Node {
	run := map[string]string{}
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			run[object.ImageName(container.Image)] = container.Image
		}
	}
	return each(nodes, func(n *corev1.Node) *corev1.Node {
		kept := c.node(n)
		for _, image := range n.Status.Images {
			for _, name := range image.Names {
				if spelled, used := run[name]; used {
					kept.Status.Images = append(kept.Status.Images, corev1.ContainerImage{Names: []string{object.ImageName(c.name(spelled))}, SizeBytes: image.SizeBytes})
				}
			}
		}
		return kept
	})
}

func (c nodeCopier) node(n *corev1.Node) *corev1.Node {
	kept := &corev1.Node{
		ObjectMeta: c.meta(n.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: n.Spec.Unschedulable, Taints: each(n.Spec.Taints, c.taint)},
		Status:     corev1.NodeStatus{Capacity: n.Status.Capacity, Allocatable: n.Status.Allocatable},
	}
	for key := range n.Annotations {
		if _, has := kept.Annotations[key]; !has && strings.HasPrefix(key, wellknown.ClusterAutoscalerPrefix) {
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, c.key(key), "") // it shows that there is an autoscaler
		}
	}
	kept.Status.NodeInfo.KubeletVersion = n.Status.NodeInfo.KubeletVersion
	kept.Status.Conditions = each(n.Status.Conditions, func(is corev1.NodeCondition) corev1.NodeCondition {
		return corev1.NodeCondition{Type: conditionType(c.copier, is.Type), Status: is.Status, LastTransitionTime: is.LastTransitionTime}
	})
	return kept
}

func (c nodeCopier) taint(t corev1.Taint) corev1.Taint {
	return corev1.Taint{Key: c.key(t.Key), Value: c.value(t.Key, t.Value), Effect: t.Effect, TimeAdded: t.TimeAdded}
}

func (c nodeCopier) csiNode(n *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: c.identity(n.ObjectMeta), Spec: storagev1.CSINodeSpec{
		Drivers: each(n.Spec.Drivers, func(d storagev1.CSINodeDriver) storagev1.CSINodeDriver {
			return storagev1.CSINodeDriver{Name: c.name(d.Name), Allocatable: d.Allocatable}
		}),
	}}
}
