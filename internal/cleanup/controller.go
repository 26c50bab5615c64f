package cleanup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

const leaseName = kube.LeaseName

// ensureNoController returns nil once nobody is left who would put back what is removed.
func (c *cleaner) ensureNoController(ctx context.Context) error {
	if c.Controller != "" && !c.DryRun {
		return c.stopController(ctx)
	}
	holder, err := c.leaseHolder(ctx)
	if err != nil || holder == "" {
		return err
	}
	running := fmt.Sprintf("the controller %q holds the lease %s/%s", holder, c.Namespace, leaseName)
	if !c.DryRun {
		return fmt.Errorf("nothing was changed: %s; stop it, or give --stop-controller DEPLOYMENT", running)
	}
	c.warn(running + ", and has to stop first")
	return nil
}

// leaseHolder returns "" if the lease is absent, released or expired.
func (c *cleaner) leaseHolder(ctx context.Context) (string, error) {
	lease, err := c.Kube.CoordinationV1().Leases(c.Namespace).Get(ctx, leaseName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("see whether a controller holds the lease %s/%s: %w", c.Namespace, leaseName, err)
	}
	return lock.Holder(lease, c.Now()), nil
}

func (c *cleaner) stopController(ctx context.Context) error {
	selector, err := c.scaleToZero(ctx)
	if err != nil {
		return fmt.Errorf("scale the Deployment %s/%s to zero: %w", c.Namespace, c.Controller, err)
	}
	return c.await(ctx, func(ctx context.Context) (string, error) {
		// The pods come first: a standby could take up a lease that the leader has just released.
		if pod, err := c.livePod(ctx, selector); err != nil || pod != "" {
			return "the controller's pod " + pod + " to end", err
		}
		if holder, err := c.leaseHolder(ctx); err != nil || holder != "" {
			return fmt.Sprintf("%q to give up the lease", holder), err
		}
		return "", nil
	})
}

// scaleToZero returns the selector of the Deployment's pods, or "" if there is no such Deployment.
func (c *cleaner) scaleToZero(ctx context.Context) (selector string, err error) {
	deployments := c.Kube.AppsV1().Deployments(c.Namespace)
	scale, err := deployments.GetScale(ctx, c.Controller, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		c.warn("there is no Deployment " + c.Namespace + "/" + c.Controller + " to stop")
		return "", nil
	case err != nil:
		return "", err
	case scale.Spec.Replicas == 0:
		return scale.Status.Selector, nil
	}
	// The typed Patch would take the answer for a Deployment.
	err = c.Kube.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace(c.Namespace).Resource("deployments").
		Name(c.Controller).SubResource("scale").Body([]byte(`{"spec":{"replicas":0}}`)).Do(ctx).Error()
	return scale.Status.Selector, err
}

// livePod names a pod of the controller that may still be running.
func (c *cleaner) livePod(ctx context.Context, selector string) (string, error) {
	if selector == "" {
		return "", nil
	}
	pods, err := c.Kube.CoreV1().Pods(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return "", fmt.Errorf("list the controller's pods: %w", err)
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		// The Job that runs this very cleanup may bear the same labels.
		owner := metav1.GetControllerOf(pod)
		replica := owner != nil && owner.Kind == "ReplicaSet"
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		// On a node that is lost, a pod outstays its grace period for ever.
		overdue := pod.DeletionTimestamp != nil && c.Now().After(pod.DeletionTimestamp.Time)
		if replica && !finished && !overdue {
			return pod.Name, nil
		}
	}
	return "", nil
}
