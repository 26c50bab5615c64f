package upstream

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const (
	api               = "virt-api"
	controller        = "virt-controller"
	apiAccount        = "kubevirt-apiserver"
	controllerAccount = "kubevirt-controller"
)

var (
	// installed are the kinds that are created as they stand.
	installed    = []string{"CustomResourceDefinition", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"}
	webhookKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
	// required are the objects without which a start would only time out.
	required = []string{
		"CustomResourceDefinition kubevirts.kubevirt.io",
		"CustomResourceDefinition virtualmachines.kubevirt.io",
		"CustomResourceDefinition virtualmachineinstances.kubevirt.io",
		"CustomResourceDefinition virtualmachineinstancemigrations.kubevirt.io",
		"CustomResourceDefinition migrationpolicies.migrations.kubevirt.io",
		"ClusterRoleBinding " + apiAccount, "ClusterRoleBinding " + controllerAccount, "ClusterRoleBinding " + kubevirt.HandlerAccount,
		"MutatingWebhookConfiguration virt-api-mutator", "ValidatingWebhookConfiguration virt-api-validator",
	}
)

// Folder holds the two programs and their manifests.
type Folder struct {
	path                string
	manifests, webhooks []*unstructured.Unstructured
}

// Open reads a folder, and says all that it lacks.
func Open(path string) (*Folder, error) {
	f := &Folder{}
	if err := f.read(path); err != nil {
		return nil, fmt.Errorf("%s is not a folder of KubeVirt's programs, as docs/testing.md describes it:\n%w", path, err)
	}
	return f, nil
}

func (f *Folder) read(path string) (err error) {
	if f.path, err = filepath.Abs(path); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range []string{api, controller} {
		if _, err := exec.LookPath(f.program(name)); err != nil {
			errs = append(errs, fmt.Errorf("it has no executable %s", name))
		}
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".yaml" {
			continue
		}
		if err := f.readManifests(entry.Name()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", entry.Name(), err))
		}
	}
	return errors.Join(append(errs, f.checkComplete())...)
}

func (f *Folder) readManifests(name string) error {
	file, err := os.Open(filepath.Join(f.path, name))
	if err != nil {
		return err
	}
	defer file.Close()
	manifests, err := kubevirt.ReadManifests(file)
	for _, manifest := range manifests {
		switch kind := manifest.GetKind(); {
		case slices.Contains(installed, kind):
			f.manifests = append(f.manifests, manifest)
		case slices.Contains(webhookKinds, kind):
			f.webhooks = append(f.webhooks, manifest)
			err = errors.Join(err, redirect(manifest.DeepCopy(), "", nil))
		default:
			err = errors.Join(err, fmt.Errorf("the sandbox installs no %s, such as %s", kind, manifest.GetName()))
		}
	}
	return err
}

func (f *Folder) checkComplete() (err error) {
	all := slices.Concat(f.manifests, f.webhooks)
	if len(all) == 0 {
		return errors.New("it has no manifests in *.yaml")
	}
	for _, name := range required {
		if !slices.ContainsFunc(all, func(m *unstructured.Unstructured) bool { return m.GetKind()+" "+m.GetName() == name }) {
			err = errors.Join(err, fmt.Errorf("its manifests lack the %s", name))
		}
	}
	return err
}

func (f *Folder) program(name string) string { return filepath.Join(f.path, name) }
