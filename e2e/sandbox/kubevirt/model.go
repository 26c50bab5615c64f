// Package kubevirt is a model of KubeVirt on a real API server: its custom resources, its
// admission webhooks, and its migration and evacuation controllers. No guest runs, but the real
// scheduler places every target pod, and a VM whose launcher pod goes away really stops.
package kubevirt

import (
	"context"
	"fmt"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"
	virtclient "kubevirt.io/client-go/kubevirt"
	virtclientv1 "kubevirt.io/client-go/kubevirt/typed/core/v1"
)

// Namespace holds the KubeVirt object, which has the same name. The model obeys edits to it.
const Namespace = "kubevirt"

// tick is how often the controllers run, and so the shortest life of a phase.
const tick = 50 * time.Millisecond

// Options say which KubeVirt to play. The zero value is v1.6 with upstream's defaults.
type Options struct {
	// V15 plays KubeVirt 1.5, whose migrations silently lose their addedNodeSelector.
	V15 bool
	// CopyTime is how long a migration stays Running: by default so long that the whole of it
	// takes about a second.
	CopyTime time.Duration
	// Configuration is the KubeVirt object's spec.configuration.
	Configuration virtv1.KubeVirtConfiguration
}

// Model is a running KubeVirt. Its methods are safe for concurrent use.
type Model struct {
	options  Options
	logf     func(format string, args ...any)
	kube     kubernetes.Interface
	virt     virtclientv1.KubevirtV1Interface
	webhooks *httptest.Server
	stop     context.CancelFunc
	running  sync.WaitGroup

	pods, nodes, vmis, migrations, installs cache.SharedIndexInformer

	// mu guards what follows, and is held for the whole of a tick.
	mu        sync.Mutex
	jobs      map[types.UID]*job
	history   []*job
	faults    map[types.NamespacedName]Fault
	stopped   []Stop
	accounted map[types.UID]bool // VMIs whose end is on record, or was the test's wish
	doomed    []*corev1.Pod      // launchers that were told to end and await a verdict
	marked    map[types.NamespacedName]bool
	peaks     Peaks
}

// Start installs KubeVirt and runs it until Stop. It watches pods and nodes through the given
// informers, which must not have started yet. Passing trouble, which it retries, goes to logf.
func Start(ctx context.Context, config *rest.Config, pods, nodes cache.SharedIndexInformer, options Options, logf func(string, ...any)) (*Model, error) {
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	virt, err := virtclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if options.CopyTime == 0 {
		options.CopyTime = 600 * time.Millisecond
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m := &Model{
		options: options, logf: logf, kube: kube, virt: virt.KubevirtV1(), stop: stop, pods: pods, nodes: nodes,
		jobs: map[types.UID]*job{}, faults: map[types.NamespacedName]Fault{},
		accounted: map[types.UID]bool{}, marked: map[types.NamespacedName]bool{},
	}
	m.webhooks = m.serveWebhooks()
	if err := m.install(ctx, config); err != nil {
		m.Stop()
		return nil, fmt.Errorf("install KubeVirt: %w", err)
	}
	if err := m.watch(ctx, life); err != nil {
		m.Stop()
		return nil, fmt.Errorf("watch KubeVirt's objects: %w", err)
	}
	m.running.Go(func() { m.run(life) })
	return m, nil
}

// Stop ends the controllers and the webhooks.
func (m *Model) Stop() {
	m.stop()
	m.running.Wait()
	m.webhooks.Close()
}

func (m *Model) watch(ctx, life context.Context) error {
	start := func(resource string, object runtime.Object) cache.SharedIndexInformer {
		source := cache.NewListWatchFromClient(m.virt.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
		informer := cache.NewSharedIndexInformer(source, object, 0, nil)
		go informer.RunWithContext(life)
		return informer
	}
	m.vmis = start("virtualmachineinstances", &virtv1.VirtualMachineInstance{})
	m.migrations = start("virtualmachineinstancemigrations", &virtv1.VirtualMachineInstanceMigration{})
	m.installs = start("kubevirts", &virtv1.KubeVirt{})
	if !cache.WaitForCacheSync(ctx.Done(), m.vmis.HasSynced, m.migrations.HasSynced, m.installs.HasSynced) {
		return ctx.Err()
	}
	if err := m.pods.AddIndexers(cache.Indexers{virtv1.CreatedByLabel: launcherOwner}); err != nil {
		return err
	}
	return m.watchForStops()
}

func (m *Model) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick):
		}
		m.mu.Lock()
		for _, controller := range []func(context.Context) error{m.stopDoomed, m.migrate, m.evacuate} {
			if err := controller(ctx); err != nil && ctx.Err() == nil {
				m.logf("kubevirt: %v", err)
			}
		}
		m.mu.Unlock()
	}
}

// VMIs returns all VMIs as last seen. They must not be changed.
func (m *Model) VMIs() []*virtv1.VirtualMachineInstance {
	return list[virtv1.VirtualMachineInstance](m.vmis)
}

// VMI returns one VMI as last seen, or nil. It must not be changed.
func (m *Model) VMI(vm types.NamespacedName) *virtv1.VirtualMachineInstance {
	return lookUp[virtv1.VirtualMachineInstance](m.vmis, vm.Namespace, vm.Name)
}

func (m *Model) configuration() virtv1.KubeVirtConfiguration {
	if install := lookUp[virtv1.KubeVirt](m.installs, Namespace, Namespace); install != nil {
		return install.Spec.Configuration
	}
	return virtv1.KubeVirtConfiguration{}
}

func list[T any](informer cache.SharedIndexInformer) []*T {
	var objects []*T
	for _, object := range informer.GetStore().List() {
		objects = append(objects, object.(*T))
	}
	return objects
}

// lookUp returns nil for an object that the informer does not hold.
func lookUp[T any](informer cache.SharedIndexInformer, namespace, name string) *T {
	object, _, _ := informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	typed, _ := object.(*T)
	return typed
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}
