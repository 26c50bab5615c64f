package migrator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

// orphaned reports whether the migration has no VMI of its name, as after a forced deletion.
// KubeVirt then leaves its finalizer on it for good, and it goes on holding a slot.
func (f *follower) orphaned(ctx context.Context, vmim *migration) (bool, error) {
	_, err := f.virt.KubevirtV1().VirtualMachineInstances(vmim.Namespace).Get(ctx, vmim.Spec.VMIName, metav1.GetOptions{})
	if err == nil || apierrors.IsNotFound(err) {
		return err != nil, nil
	}
	return false, fmt.Errorf("read VM %s: %w", vmim.Spec.VMIName, err)
}

// release removes the migration if it is orphaned. There is no guest left that this could harm.
func (f *follower) release(ctx context.Context, namespace, name string) error {
	migrations := f.migrations(namespace)
	vmim, err := migrations.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ignoreNotFound(err)
	}
	if orphaned, err := f.orphaned(ctx, vmim); err != nil || !orphaned {
		return err
	}
	others := slices.DeleteFunc(vmim.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceMigrationFinalizer })
	type metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {vmim.ResourceVersion, others}})
	if err != nil {
		return err
	}
	if _, err := migrations.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return ignoreNotFound(err)
	}
	return ignoreNotFound(migrations.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(vmim.UID))))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
