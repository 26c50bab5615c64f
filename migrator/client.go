package migrator

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/client-go/kubevirt"
	virtv1client "kubevirt.io/client-go/kubevirt/typed/core/v1"
)

// client is what all parts of a Migrator share: the API server, the options and the time.
type client struct {
	kube kubernetes.Interface
	virt kubevirt.Interface
	opts Options
}

// now is in whole seconds, so that a time reads the same after it was stored.
func (c *client) now() time.Time { return c.opts.Clock.Now().UTC().Truncate(time.Second) }

func (c *client) migrations(namespace string) virtv1client.VirtualMachineInstanceMigrationInterface {
	return c.virt.KubevirtV1().VirtualMachineInstanceMigrations(namespace)
}

func (c *client) pods(ctx context.Context, namespace string, selector labels.Set) ([]corev1.Pod, error) {
	list, err := c.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("list pods in %s: %w", namespace, err)
	}
	return list.Items, nil
}

// liveVM returns nil if the VM has stopped, is gone, or has been replaced by a namesake.
func (c *client) liveVM(ctx context.Context, r Request) (*virtv1.VirtualMachineInstance, error) {
	vmi, err := c.virt.KubevirtV1().VirtualMachineInstances(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read VM %s: %w", r.Name, err)
	case vmi.UID != r.UID || vmi.IsFinal():
		return nil, nil
	}
	return vmi, nil
}

// speaksHTTP is false for the nil client that fake clientsets hand out.
func speaksHTTP(client rest.Interface) bool {
	return client != nil && client != (*rest.RESTClient)(nil)
}
