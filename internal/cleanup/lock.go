package cleanup

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// abandonedLock removes the lock on moves if its holder has died. It waits for one that may yet run out.
func (c *cleaner) abandonedLock(ctx context.Context) error {
	const name = lock.Namespace + "/" + lock.Name
	leases := c.Kube.CoordinationV1().Leases(lock.Namespace)
	var version string
	err := c.await(ctx, func(ctx context.Context) (string, error) {
		lease, err := leases.Get(ctx, lock.Name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		if holder := lock.Holder(lease, c.Now()); holder != "" {
			if c.DryRun || (version != "" && version != lease.ResourceVersion) {
				c.warn(fmt.Sprintf("the Lease %s is left alone, since %q is starting moves", name, holder))
				return "", nil
			}
			version = lease.ResourceVersion
			return fmt.Sprintf("%q to give up the Lease %s", holder, name), nil
		}
		if !c.DryRun {
			unchanged := &metav1.Preconditions{UID: &lease.UID, ResourceVersion: &lease.ResourceVersion}
			if err := leases.Delete(ctx, lock.Name, metav1.DeleteOptions{Preconditions: unchanged}); err != nil {
				return "", err
			}
		}
		c.removed(Item{Kind: "Lease", Namespace: lock.Namespace, Name: lock.Name})
		return "", nil
	})
	switch {
	case apierrors.IsForbidden(err):
		// Roles from before the lock lack the right, and that must not block an uninstall.
		c.warn("the Lease " + name + ", if there is one, stays: " + err.Error())
	case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
		return fmt.Errorf("remove the Lease %s: %w", name, err)
	}
	return nil
}
