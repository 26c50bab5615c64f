package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

type migration = virtv1.VirtualMachineInstanceMigration

func itemOf(vmim *migration) Item {
	return Item{Kind: "VirtualMachineInstanceMigration", Namespace: vmim.Namespace, Name: vmim.Name}
}

// migrations returns when none of virt-rebalancer's is left.
func (c *cleaner) migrations(ctx context.Context) error {
	defer c.warnOfLeftPods()
	return c.await(ctx, func(ctx context.Context) (string, error) {
		ours, err := c.ourMigrations(ctx)
		if err != nil {
			return "", err
		}
		var left []string
		var failures []error
		for i := range ours {
			vmim := &ours[i]
			gone, err := c.removeMigration(ctx, vmim)
			if !gone {
				left = append(left, fmt.Sprintf("%s/%s (%s)", vmim.Namespace, vmim.Name, vmim.Status.Phase))
			}
			failures = append(failures, err)
		}
		if err := errors.Join(failures...); err != nil || len(left) == 0 {
			return "", err
		}
		return "the end of the migrations " + strings.Join(left, ", "), nil
	})
}

func (c *cleaner) ourMigrations(ctx context.Context) ([]migration, error) {
	list, err := c.Virt.KubevirtV1().VirtualMachineInstanceMigrations(metav1.NamespaceAll).
		List(ctx, metav1.ListOptions{LabelSelector: migrator.Selector})
	switch {
	case apierrors.IsNotFound(err): // KubeVirt is not installed
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list virt-rebalancer's migrations: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(vmim migration) bool {
		_, ours := migrator.RequestOf(&vmim)
		return !ours
	}), nil
}

// removeMigration does what may be done just now. It is not done with one that still has to be looked at.
func (c *cleaner) removeMigration(ctx context.Context, vmim *migration) (done bool, err error) {
	if !c.DryRun {
		m := migrator.New(c.Kube, c.Virt, migrator.Options{Clock: c.Clock})
		if err = m.Prune(ctx, vmim.Namespace, vmim.Name); errors.Is(err, migrator.ErrUnfinished) && vmim.DeletionTimestamp == nil {
			_, err = m.Cancel(ctx, vmim.Namespace, vmim.Name)
		}
	}
	switch {
	case errors.Is(err, migrator.ErrUnfinished), errors.Is(err, migrator.ErrTooLate), apierrors.IsConflict(err):
		return false, nil
	case err != nil:
		return false, err
	}
	if item := itemOf(vmim); !slices.Contains(c.result.Removed, item) {
		c.removed(item)
		c.noteLeftPod(ctx, vmim)
	}
	return c.DryRun || len(vmim.Finalizers) == 0, nil
}

// noteLeftPod remembers the Completed pod that KubeVirt would have deleted with the migration.
func (c *cleaner) noteLeftPod(ctx context.Context, vmim *migration) {
	name := wellknown.LeftoverPod(vmim)
	if name == "" {
		return
	}
	if _, err := c.Kube.CoreV1().Pods(vmim.Namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
		c.leftPods = append(c.leftPods, vmim.Namespace+"/"+name)
	}
}

func (c *cleaner) warnOfLeftPods() {
	if len(c.leftPods) > 0 {
		c.warn(fmt.Sprintf("%d finished launcher pods of these migrations, such as %s, stay until their VMs stop; they use nothing, and this deletes all such pods: "+
			"kubectl delete pods -A -l kubevirt.io=virt-launcher --field-selector status.phase=Succeeded", len(c.leftPods), c.leftPods[0]))
	}
}
