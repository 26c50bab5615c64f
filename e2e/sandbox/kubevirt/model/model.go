// Package model plays virt-api and virt-controller on a real API server: the custom resources,
// the admission webhooks, and the controllers of VMs, migrations, evacuations and updates. The
// contract tests of package sandbox hold it to the real programs.
package model

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/template"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

//go:embed manifests.yaml
var manifests string

// Model is a kubevirt.Backend.
type Model struct {
	*kubevirt.Objects
	version  kubevirt.Version
	logf     func(format string, args ...any)
	image    atomic.Pointer[string]
	webhooks *httptest.Server
	stop     context.CancelFunc
	running  sync.WaitGroup

	installs reconcile.Store[*virtv1.KubeVirt]
	vms      reconcile.Store[*virtv1.VirtualMachine]
	queue    reconcile.Queue

	// Only the goroutine of run uses these.
	jobs    map[types.UID]*job
	history []*job
}

// New returns a model of a version, which is v1.6 if empty. Passing trouble, which it retries,
// goes to logf.
func New(version kubevirt.Version, logf func(string, ...any)) (*Model, error) {
	known := []kubevirt.Version{kubevirt.V15, kubevirt.V16, kubevirt.V19}
	m := &Model{version: cmp.Or(version, kubevirt.V16), logf: logf, stop: func() {}, jobs: map[types.UID]*job{}}
	if !slices.Contains(known, m.version) {
		return nil, fmt.Errorf("the model cannot play KubeVirt %s, only %v", version, known)
	}
	m.image.Store(new(kubevirt.LauncherImage))
	return m, nil
}

// Install implements kubevirt.Backend.
func (m *Model) Install(ctx context.Context, objects *kubevirt.Objects) error {
	m.Objects = objects
	m.installs = reconcile.NewStore(m.Virt.RESTClient(), "kubevirts", &virtv1.KubeVirt{})
	m.vms = reconcile.NewStore(m.Virt.RESTClient(), "virtualmachines", &virtv1.VirtualMachine{})
	var text strings.Builder
	if err := template.Must(template.New("manifests").Parse(manifests)).Execute(&text, m.version); err != nil {
		return err
	}
	all, err := kubevirt.ReadManifests(strings.NewReader(text.String()))
	if err != nil {
		return err
	}
	return m.Create(ctx, all)
}

// Start implements kubevirt.Backend.
func (m *Model) Start(ctx context.Context) (_ kubevirt.Version, err error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	go m.installs.RunWithContext(life)
	go m.vms.RunWithContext(life)
	if m.webhooks, err = webhook.Serve(ctx, m.Kube, m.hooks()...); err != nil {
		return "", err
	}
	if !cache.WaitForCacheSync(ctx.Done(), m.installs.HasSynced, m.vms.HasSynced) {
		return "", ctx.Err()
	}
	if m.queue, err = m.QueueVMs(); err != nil {
		return "", err
	}
	if err := m.vms.OnChange(func(vm *virtv1.VirtualMachine, _ bool) { m.queue.Add(reconcile.Key(vm)) }); err != nil {
		return "", err
	}
	m.running.Go(func() { m.queue.Run(life, m.syncVMI, m.report) })
	m.running.Go(func() { m.run(life) })
	return m.version, nil
}

// run drives the controllers that share the migration slots, and so take turns.
func (m *Model) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconcile.Tick):
		}
		for _, controller := range []func(context.Context) error{m.migrate, m.evacuate, m.updateWorkloads} {
			if err := controller(ctx); err != nil && ctx.Err() == nil {
				m.report(err)
			}
		}
	}
}

func (m *Model) report(err error) { m.logf("virt-controller: %v", err) }

// Stop implements kubevirt.Backend.
func (m *Model) Stop() {
	m.stop()
	m.running.Wait()
	if m.webhooks != nil {
		m.webhooks.Close()
	}
}

// Revision implements kubevirt.Backend.
func (m *Model) Revision(context.Context) (int, error) {
	return reconcile.Revision(m.install().ResourceVersion), nil
}

// SetLauncherImage implements kubevirt.Backend.
func (m *Model) SetLauncherImage(_ context.Context, image string) error {
	m.image.Store(&image)
	for _, vmi := range m.VMIs.List() {
		m.queue.Add(reconcile.Key(vmi))
	}
	return nil
}

func (m *Model) install() *virtv1.KubeVirt {
	return cmp.Or(m.installs.Get(types.NamespacedName{Namespace: kubevirt.Namespace, Name: kubevirt.Namespace}), &virtv1.KubeVirt{})
}

func (m *Model) configuration() virtv1.KubeVirtConfiguration { return m.install().Spec.Configuration }

func (m *Model) developer() *virtv1.DeveloperConfiguration {
	return cmp.Or(m.configuration().DeveloperConfiguration, &virtv1.DeveloperConfiguration{})
}

// hasGate is for feature gates that are on by default from v1.9.
func (m *Model) hasGate(gate string) bool {
	return m.version.AtLeast(kubevirt.V19) || slices.Contains(m.developer().FeatureGates, gate)
}
