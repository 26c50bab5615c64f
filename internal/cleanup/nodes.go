package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// nodeAnnotations removes the controller's reports on drains. It uncordons no node, since one may be in the middle of a repair.
// A rolling maintenance needs no controller, and so is left to go on.
func (c *cleaner) nodeAnnotations(ctx context.Context) error {
	client := c.Kube.CoreV1().Nodes()
	nodes, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return c.unread("the reports on drains", err)
	}
	patch, _ := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": { // only strings
		wellknown.DrainStatusAnnotation: nil, wellknown.DrainDetailAnnotation: nil, wellknown.DrainCordonAnnotation: nil,
	}}})
	var failures []error
	maintained := false
	for _, n := range nodes.Items {
		maintained = maintained || wellknown.PhaseOf(&n) != ""
		if !wellknown.Annotated(&n, wellknown.DrainStatusAnnotation) {
			continue
		}
		if !c.DryRun {
			if _, err := client.Patch(ctx, n.Name, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				failures = append(failures, fmt.Errorf("take the report on its drain off %s: %w", n.Name, err))
				continue
			}
		}
		c.removed(Item{Kind: "Node", Name: n.Name, Detail: "the report on its drain"})
		if n.Spec.Unschedulable {
			c.warn(fmt.Sprintf("%s stays cordoned until 'kubectl uncordon %s'", n.Name, n.Name))
		}
	}
	if maintained {
		c.warn("the annotations of a rolling maintenance stay on its nodes; 'virt-rebalancer maintain --abort' removes them")
	}
	return errors.Join(failures...)
}
