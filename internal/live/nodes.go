package live

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
)

// nodeEditor is the cycle.NodeEditor of a real cluster.
type nodeEditor struct{ nodes corev1client.NodeInterface }

func (e nodeEditor) Edit(ctx context.Context, node string, edit cycle.NodeEdit) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata,omitzero"`
		Spec struct {
			Unschedulable *bool `json:"unschedulable"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata.Annotations, patch.Spec.Unschedulable = edit.Annotations, edit.Unschedulable
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	_, err = e.nodes.Patch(ctx, node, types.MergePatchType, data, metav1.PatchOptions{})
	return err
}

// Nodes returns those of a running cluster, in the order of their names.
func (s *Site) Nodes(ctx context.Context) ([]*corev1.Node, error) {
	list, err := s.api.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	nodes := make([]*corev1.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = &list.Items[i]
	}
	return nodes, nil
}
