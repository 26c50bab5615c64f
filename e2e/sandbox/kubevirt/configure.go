package kubevirt

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// Configure edits the KubeVirt object, and returns once virt-api and virt-controller obey it.
func (k *KubeVirt) Configure(ctx context.Context, change func(*virtv1.KubeVirtSpec)) error {
	client := k.objects.Virt.KubeVirts(Namespace)
	var install *virtv1.KubeVirt
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if install, err = client.Get(ctx, Namespace, metav1.GetOptions{}); err != nil {
			return err
		}
		change(&install.Spec)
		install, err = client.Update(ctx, install, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("configure KubeVirt: %w", err)
	}
	return reconcile.Await(ctx, "KubeVirt to read its configuration", func(ctx context.Context) (bool, error) {
		revision, err := k.backend.Revision(ctx)
		return revision >= reconcile.Revision(install.ResourceVersion), err
	})
}

// Upgrade gives virt-controller a new launcher image, as an upgrade of KubeVirt does. It returns
// once every running VM has been labelled as outdated.
func (k *KubeVirt) Upgrade(ctx context.Context) error {
	image := "images.example/virt-launcher:" + rand.String(8)
	if err := k.backend.SetLauncherImage(ctx, image); err != nil {
		return fmt.Errorf("upgrade KubeVirt: %w", err)
	}
	return reconcile.Await(ctx, "the launchers to be outdated", func(context.Context) (bool, error) {
		for _, vmi := range k.VMIs() {
			// KubeVirt may have updated some already.
			if vmi.IsRunning() && !metav1.HasLabel(vmi.ObjectMeta, virtv1.OutdatedLauncherImageLabel) && vmi.Status.LauncherContainerImageVersion != image {
				return false, nil
			}
		}
		return true, nil
	})
}
