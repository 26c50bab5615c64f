package cleanup

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// locks removes those whose holder has died. A missing right must not block an uninstall.
func (c *cleaner) locks(ctx context.Context) error {
	moves := c.abandonedLock(ctx, lock.Name, "starting moves")
	if apierrors.IsForbidden(moves) {
		c.warn(fmt.Sprintf("the Lease %s/%s, if there is one, stays: %v", lock.Namespace, lock.Name, errors.Unwrap(moves)))
		moves = nil
	}
	// Only people take this one, so most accounts have no right to it and nothing to be told.
	maintenance := c.abandonedLock(ctx, lock.Maintenance, "running a maintenance")
	if apierrors.IsForbidden(maintenance) {
		maintenance = nil
	}
	return errors.Join(moves, maintenance)
}

// abandonedLock waits for a Lease that may yet run out.
func (c *cleaner) abandonedLock(ctx context.Context, leaseName, activity string) error {
	name := lock.Namespace + "/" + leaseName
	leases := c.Kube.CoordinationV1().Leases(lock.Namespace)
	var version string
	err := c.await(ctx, func(ctx context.Context) (string, error) {
		lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		if holder := lock.Holder(lease, c.Now()); holder != "" {
			if c.DryRun || (version != "" && version != lease.ResourceVersion) {
				c.warn(fmt.Sprintf("the Lease %s is left alone, since %q is %s", name, holder, activity))
				return "", nil
			}
			version = lease.ResourceVersion
			return fmt.Sprintf("%q to give up the Lease %s", holder, name), nil
		}
		if !c.DryRun {
			unchanged := &metav1.Preconditions{UID: &lease.UID, ResourceVersion: &lease.ResourceVersion}
			if err := leases.Delete(ctx, leaseName, metav1.DeleteOptions{Preconditions: unchanged}); err != nil {
				return "", err
			}
		}
		c.removed(Item{Kind: "Lease", Namespace: lock.Namespace, Name: leaseName})
		return "", nil
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("remove the Lease %s: %w", name, err)
	}
	return nil
}
