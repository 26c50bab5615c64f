package cleanup

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/recommendation"
)

// unread is what comes of a failed look. Roles from an earlier release lack the right, and that must not block an uninstall.
func (c *cleaner) unread(what string, err error) error {
	switch {
	case apierrors.IsNotFound(err) || errors.Is(err, recommendation.ErrNoCRD):
	case apierrors.IsForbidden(err):
		c.warn(fmt.Sprintf("did not look for %s: %v", what, err))
	default:
		return fmt.Errorf("look for %s: %w", what, err)
	}
	return nil
}

func (c *cleaner) plans(ctx context.Context) error {
	store := recommendation.NewStore(c.Dynamic)
	plans, err := store.List(ctx)
	if err != nil {
		return c.unread("RebalancePlans", err)
	}
	for _, p := range plans {
		if !c.DryRun {
			if err := store.Delete(ctx, p.Name); err != nil {
				return err
			}
		}
		c.removed(Item{Kind: "RebalancePlan", Name: p.Name})
	}
	return nil
}

func (c *cleaner) policyStatus(ctx context.Context) error {
	client := c.Dynamic.Resource(api.Policies)
	object, err := client.Get(ctx, api.PolicyName, metav1.GetOptions{})
	if err != nil {
		return c.unread("the RebalancePolicy's status", err)
	}
	if object.Object["status"] == nil {
		return nil
	}
	if !c.DryRun {
		if _, err := client.Patch(ctx, api.PolicyName, types.MergePatchType, []byte(`{"status":null}`), metav1.PatchOptions{}, "status"); err != nil {
			return fmt.Errorf("clear the RebalancePolicy's status: %w", err)
		}
	}
	c.removed(Item{Kind: "RebalancePolicy", Name: api.PolicyName, Detail: "the status"})
	return nil
}

// pause also removes one that has run out.
func (c *cleaner) pause(ctx context.Context) error {
	client := c.Kube.CoreV1().Namespaces()
	namespace, err := client.Get(ctx, pause.Namespace, metav1.GetOptions{})
	if err != nil {
		return c.unread("a pause", err)
	}
	if _, paused := namespace.Annotations[pause.Annotation]; !paused {
		return nil
	}
	if !c.DryRun {
		if _, err := client.Patch(ctx, pause.Namespace, types.MergePatchType, pause.Patch(nil), metav1.PatchOptions{}); err != nil {
			return fmt.Errorf("lift the pause: %w", err)
		}
	}
	c.removed(Item{Kind: "Namespace", Name: pause.Namespace, Detail: "the pause"})
	return nil
}
