// Package upstream runs KubeVirt's real virt-api and virt-controller from a folder, on loopback
// and with the rights of their own service accounts.
package upstream

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

// Programs is the kubevirt.Backend of a Folder.
type Programs struct {
	launch
	objects  *kubevirt.Objects
	webhooks *httptest.Server
	hosts    sync.Map // of the VMs that are booting

	mu              sync.Mutex
	api, controller *server
}

// New returns programs that will keep their files and logs in dir.
func New(folder *Folder, plane *controlplane.ControlPlane, dir string) *Programs {
	return &Programs{launch: launch{folder: folder, plane: plane, dir: dir}}
}

// Install implements kubevirt.Backend.
func (p *Programs) Install(ctx context.Context, objects *kubevirt.Objects) (err error) {
	p.objects = objects
	if p.webhooks, err = webhook.Serve(ctx, objects.Kube, p.placement(), tokenVolume()); err != nil {
		return err
	}
	return objects.Create(ctx, p.folder.manifests)
}

// Start implements kubevirt.Backend. The version is the one that virt-api reports.
func (p *Programs) Start(ctx context.Context) (_ kubevirt.Version, err error) {
	if err := p.makeCertificate(); err != nil {
		return "", err
	}
	if p.api, err = p.startAPI(ctx); err != nil {
		return "", err
	}
	var built struct{ GitVersion kubevirt.Version }
	if err := p.api.get(ctx, "/apis/subresources.kubevirt.io/v1/version", &built); err != nil {
		return "", err
	}
	if !built.GitVersion.AtLeast(kubevirt.V16) {
		return "", fmt.Errorf("%s reports the version %q, but has to be a release from v1.6 on, built with its version", p.folder.program(api), built.GitVersion)
	}
	for _, configuration := range p.folder.webhooks {
		if err := redirect(configuration, p.api.url, p.certificate); err != nil {
			return "", err
		}
	}
	if err := p.objects.Create(ctx, p.folder.webhooks); err != nil {
		return "", err
	}
	return built.GitVersion, p.SetLauncherImage(ctx, kubevirt.LauncherImage)
}

// SetLauncherImage implements kubevirt.Backend. It replaces virt-controller, as virt-operator does.
func (p *Programs) SetLauncherImage(ctx context.Context, image string) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.controller.kill()
	p.controller, err = p.startController(ctx, image)
	return err
}

// Boot implements kubevirt.Backend. It asks for the start as `virtctl start` does.
func (p *Programs) Boot(ctx context.Context, vm *virtv1.VirtualMachine, host string) error {
	key, vms := reconcile.Key(vm), p.objects.Virt.VirtualMachines(vm.Namespace)
	p.hosts.Store(key, host)
	defer p.hosts.Delete(key)
	patch := []byte(`{"status":{"stateChangeRequests":[{"action":"Start"}]}}`)
	if _, err := vms.Patch(ctx, vm.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	err := reconcile.Await(ctx, "its launcher", func(context.Context) (bool, error) {
		vmi := p.objects.VMIs.Get(key)
		return vmi != nil && len(p.objects.Launchers(vmi)) > 0, nil
	})
	if err != nil {
		return fmt.Errorf("%w; the end of %s's log:\n%s", err, controller, p.controller.process.LogTail())
	}
	return nil
}

// Revision implements kubevirt.Backend.
func (p *Programs) Revision(ctx context.Context) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var revisions []int
	for _, s := range []*server{p.api, p.controller} {
		var health struct {
			ResourceVersion string `json:"config-resource-version"`
		}
		if err := s.get(ctx, "/healthz", &health); err != nil {
			return 0, err
		}
		revisions = append(revisions, reconcile.Revision(health.ResourceVersion))
	}
	return slices.Min(revisions), nil
}

// Stop implements kubevirt.Backend.
func (p *Programs) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.controller.kill()
	p.api.kill()
	if p.webhooks != nil {
		p.webhooks.Close()
	}
}
