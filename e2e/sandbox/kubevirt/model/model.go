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
	"text/template"
	"time"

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
	logf   func(format string, args ...any)
	config *clusterConfig
	render *renderer

	// Install sets these.
	api  *client
	vmis *vmiController

	webhooks *httptest.Server
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New returns a model of a version, which is v1.6 if empty. Passing trouble, which it retries,
// goes to logf.
func New(version kubevirt.Version, logf func(string, ...any)) (*Model, error) {
	known := []kubevirt.Version{kubevirt.V15, kubevirt.V16, kubevirt.V19}
	config := &clusterConfig{version: cmp.Or(version, kubevirt.V16)}
	if !slices.Contains(known, config.version) {
		return nil, fmt.Errorf("the model cannot play KubeVirt %s, only %v", version, known)
	}
	config.image.Store(new(kubevirt.LauncherImage))
	return &Model{logf: logf, config: config, render: &renderer{config: config}, stop: func() {}}, nil
}

// Install implements kubevirt.Backend.
func (m *Model) Install(ctx context.Context, objects *kubevirt.Objects) error {
	m.api = &client{objects}
	m.config.installs = reconcile.NewStore(m.api.Virt.RESTClient(), "kubevirts", &virtv1.KubeVirt{})
	m.vmis = &vmiController{api: m.api, config: m.config, vms: reconcile.NewStore(m.api.Virt.RESTClient(), "virtualmachines", &virtv1.VirtualMachine{})}
	var text strings.Builder
	if err := template.Must(template.New("manifests").Parse(manifests)).Execute(&text, m.config.version); err != nil {
		return err
	}
	all, err := kubevirt.ReadManifests(strings.NewReader(text.String()))
	if err != nil {
		return err
	}
	return m.api.Create(ctx, all)
}

// Start implements kubevirt.Backend.
func (m *Model) Start(ctx context.Context) (_ kubevirt.Version, err error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	go m.config.installs.RunWithContext(life)
	go m.vmis.vms.RunWithContext(life)
	virtAPI := &admitter{api: m.api}
	if m.webhooks, err = webhook.Serve(ctx, m.api.Kube, virtAPI.hooks()...); err != nil {
		return "", err
	}
	if !cache.WaitForCacheSync(ctx.Done(), m.config.installs.HasSynced, m.vmis.vms.HasSynced) {
		return "", ctx.Err()
	}
	if err := m.vmis.watch(); err != nil {
		return "", err
	}
	m.running.Go(func() { m.vmis.queue.Run(life, m.vmis.sync, m.report) })
	m.running.Go(func() { m.run(life) })
	return m.config.version, nil
}

// run drives the controllers that share the migration slots, and so take turns.
func (m *Model) run(ctx context.Context) {
	jobs := &jobStore{api: m.api, config: m.config}
	migrations := &migrationController{api: m.api, config: m.config, render: m.render, jobs: jobs}
	evacuations := &evacuationController{api: m.api, config: m.config, jobs: jobs}
	updates := &workloadUpdater{api: m.api, config: m.config, jobs: jobs}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconcile.Tick):
		}
		for _, controller := range []func(context.Context) error{migrations.sync, evacuations.sync, updates.sync} {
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
	return reconcile.Revision(m.config.kubeVirt().ResourceVersion), nil
}

// SetLauncherImage implements kubevirt.Backend.
func (m *Model) SetLauncherImage(_ context.Context, image string) error {
	m.config.image.Store(&image)
	m.vmis.queueAll()
	return nil
}
