// Package kubevirt is KubeVirt in the sandbox. A Backend supplies virt-api and virt-controller:
// package model plays them, and package upstream runs the real ones. The rest is the same for
// both: a model of virt-handler with its faults, and an observer that records what happens from
// watches alone. No guest runs, but a VM whose launcher pod goes away really stops.
package kubevirt

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

// Namespace holds the KubeVirt object, which has the same name.
const Namespace = "kubevirt"

// Options say which KubeVirt to run. The zero value is the model of v1.6, with upstream's defaults.
type Options struct {
	// Dir holds the real virt-api and virt-controller, to run in place of the model.
	Dir string
	// Version is the one that the model plays. It cannot be set together with Dir.
	Version Version
	// CopyTime is how long virt-handler copies a guest: by default so long that the whole
	// migration takes about a second.
	CopyTime time.Duration
	// Configuration is the KubeVirt object's first spec.configuration.
	Configuration virtv1.KubeVirtConfiguration
}

// Backend is virt-api and virt-controller.
type Backend interface {
	// Install creates the custom resource definitions and the roles.
	Install(ctx context.Context, objects *Objects) error
	// Start starts both, once the KubeVirt object exists and the stores are filled.
	Start(ctx context.Context) (Version, error)
	// Boot starts a VirtualMachine with its launcher pod already bound to a host, if one is named.
	Boot(ctx context.Context, vm *virtv1.VirtualMachine, host string) error
	// Revision returns that of the KubeVirt object which both have read.
	Revision(ctx context.Context) (int, error)
	// SetLauncherImage changes the image of further launchers, and so outdates the present ones.
	SetLauncherImage(ctx context.Context, image string) error
	// Stop may be called at any stage.
	Stop()
}

// KubeVirt is a running KubeVirt. Its methods are safe for concurrent use.
type KubeVirt struct {
	objects  *Objects
	backend  Backend
	version  Version
	observer *observer
	faults   *faults
	handler  *handler
	webhooks *httptest.Server
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Start installs KubeVirt and runs it until Stop. Passing trouble, which it retries, goes to logf.
func Start(ctx context.Context, objects *Objects, backend Backend, options Options, logf func(string, ...any)) (*KubeVirt, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	k := &KubeVirt{objects: objects, backend: backend, stop: stop, observer: newObserver(objects), faults: newFaults(objects)}
	k.handler = newHandler(objects, k.faults, cmp.Or(options.CopyTime, 600*time.Millisecond))
	if err := k.start(ctx, life, options, logf); err != nil {
		k.Stop()
		return nil, fmt.Errorf("start KubeVirt: %w", err)
	}
	return k, nil
}

func (k *KubeVirt) start(ctx, life context.Context, options Options, logf func(string, ...any)) (err error) {
	// These come first, so that they are in force once the backend's webhooks are.
	if k.webhooks, err = webhook.Serve(ctx, k.objects.Kube, k.faults.hooks()...); err != nil {
		return err
	}
	if err := Install(ctx, k.objects, k.backend, options.Configuration); err != nil {
		return err
	}
	if err := k.objects.watch(ctx, life); err != nil {
		return err
	}
	if err := k.observer.watch(); err != nil {
		return err
	}
	controllers := map[string]controller{"virt-handler": k.handler, "faults": k.faults, "Cluster API": clusterAPI{k.objects}, "recovery": recovery{k.objects}}
	for name, c := range controllers {
		queue, err := c.watch()
		if err != nil {
			return err
		}
		k.running.Go(func() { queue.Run(life, c.sync, func(err error) { logf("%s: %v", name, err) }) })
	}
	if k.version, err = k.backend.Start(ctx); err != nil {
		return err
	}
	if err := PublishVersion(ctx, k.objects, k.version); err != nil {
		return err
	}
	return k.awaitWebhooks(ctx)
}

// controller acts on objects of one kind, one at a time.
type controller interface {
	watch() (reconcile.Queue, error)
	sync(context.Context, types.NamespacedName) error
}

// Install does what virt-operator would before it starts the programs.
func Install(ctx context.Context, objects *Objects, backend Backend, configuration virtv1.KubeVirtConfiguration) error {
	meta := metav1.ObjectMeta{Name: Namespace}
	if _, err := objects.Kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := backend.Install(ctx, objects); err != nil {
		return err
	}
	install := &virtv1.KubeVirt{ObjectMeta: meta, Spec: virtv1.KubeVirtSpec{Configuration: configuration}}
	install, err := objects.Virt.KubeVirts(Namespace).Create(ctx, install, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	install.Status.Phase = virtv1.KubeVirtPhaseDeployed
	_, err = objects.Virt.KubeVirts(Namespace).UpdateStatus(ctx, install, metav1.UpdateOptions{})
	return err
}

// PublishVersion puts the version into the KubeVirt object's status.
func PublishVersion(ctx context.Context, objects *Objects, version Version) error {
	patch := fmt.Appendf(nil, `{"status":{"observedKubeVirtVersion":%q,"targetKubeVirtVersion":%[1]q}}`, version)
	_, err := objects.Virt.KubeVirts(Namespace).Patch(ctx, Namespace, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// awaitWebhooks returns once the API server refuses to migrate a VM that does not exist.
func (k *KubeVirt) awaitWebhooks(ctx context.Context) error {
	var answer error
	err := reconcile.Await(ctx, "virt-api's webhooks", func(ctx context.Context) (bool, error) {
		_, answer = k.objects.Virt.VirtualMachineInstanceMigrations(Namespace).Create(ctx, &virtv1.VirtualMachineInstanceMigration{
			ObjectMeta: metav1.ObjectMeta{Name: "probe"},
			Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: "absent"},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsBadRequest(answer), nil
	})
	if err != nil {
		return fmt.Errorf("%w (last answer: %w)", err, answer)
	}
	return nil
}

// Stop ends the controllers and the webhooks.
func (k *KubeVirt) Stop() {
	k.stop()
	k.running.Wait()
	k.backend.Stop()
	if k.webhooks != nil {
		k.webhooks.Close()
	}
}

// Version is that of the real programs, or the one that the model plays.
func (k *KubeVirt) Version() Version { return k.version }
