package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func TestAWrongKubeVirtIsRefusedAtOnce(t *testing.T) {
	folder := func(files map[string]string) kubevirt.Options {
		dir := t.TempDir()
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return kubevirt.Options{Dir: dir}
	}
	const hook = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: virt-api-mutator}, webhooks: [{name: a, clientConfig: {service: {name: other}}}]}"
	for name, c := range map[string]struct {
		options kubevirt.Options
		want    []string
	}{
		"no folder":        {kubevirt.Options{Dir: filepath.Join(t.TempDir(), "absent")}, []string{"absent is not a folder of KubeVirt's programs", "docs/testing.md"}},
		"an empty folder":  {folder(nil), []string{"no executable virt-api", "no executable virt-controller", "no manifests"}},
		"not executable":   {folder(map[string]string{"virt-api": ""}), []string{"no executable virt-api"}},
		"broken YAML":      {folder(map[string]string{"crds.yaml": "a: ["}), []string{"crds.yaml: "}},
		"no kind":          {folder(map[string]string{"crds.yaml": "a: b"}), []string{"crds.yaml: ", "Kind"}},
		"another kind":     {folder(map[string]string{"a.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: virt-operator}}"}), []string{"installs no Deployment, such as virt-operator"}},
		"another Service":  {folder(map[string]string{"a.yaml": "---\n---\n" + hook}), []string{"the webhook a of virt-api-mutator does not call the Service virt-api"}},
		"some manifests":   {folder(map[string]string{"a.yaml": hook}), []string{"lack the CustomResourceDefinition virtualmachines.kubevirt.io", "lack the ClusterRoleBinding kubevirt-handler"}},
		"an unknown model": {kubevirt.Options{Version: "v1.7.0"}, []string{"the model cannot play KubeVirt v1.7.0"}},
		"both":             {kubevirt.Options{Dir: t.TempDir(), Version: kubevirt.V15}, []string{"cannot play KubeVirt v1.5.3"}},
	} {
		t.Run(name, func(t *testing.T) {
			sb, err := sandbox.Start(t.Context(), sandbox.Cluster{}, sandbox.Options{KubeVirt: c.options})
			if err == nil {
				t.Fatalf("it started (and stopped: %v)", sb.Stop())
			}
			for _, text := range c.want {
				if !strings.Contains(err.Error(), text) {
					t.Errorf("want %q in:\n%v", text, err)
				}
			}
		})
	}
}
