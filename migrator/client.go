package migrator

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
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

	"github.com/virt-rebalancer/virt-rebalancer/internal/serverclock"
)

// client is what all parts of a Migrator share: the API server, the options and the time.
type client struct {
	kube kubernetes.Interface
	virt kubevirt.Interface
	opts Options
	// serverClock is set if it is opts.Clock. synced is when it last heard from the API server.
	serverClock *serverclock.Clock
	synced      atomic.Pointer[time.Time]
}

const (
	syncInterval = time.Minute
	syncTimeout  = 5 * time.Second
)

// syncClock asks for the API server's time. It takes a request of its own, because the
// caller's clients do not show their responses' headers. Even a refusal bears a date.
func (c *client) syncClock(ctx context.Context) {
	if last := c.synced.Load(); c.serverClock == nil || c.kube == nil || (last != nil && time.Since(*last) < syncInterval) {
		return
	}
	raw, _ := c.kube.CoreV1().RESTClient().(*rest.RESTClient)
	if raw == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, raw.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return
	}
	transport := cmp.Or(cmp.Or(raw.Client, http.DefaultClient).Transport, http.DefaultTransport)
	if response, err := c.serverClock.Wrap(transport).RoundTrip(request); err == nil {
		_ = response.Body.Close()
		if response.StatusCode < http.StatusInternalServerError {
			c.synced.Store(new(time.Now()))
		}
	}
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
