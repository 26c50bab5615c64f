package sandbox

import (
	"fmt"
	"os"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt/model"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt/upstream"
)

// KubeVirtDir returns the folder of KubeVirt's real programs that KUBEVIRT_DIR names, if any.
func KubeVirtDir() string { return os.Getenv("KUBEVIRT_DIR") }

// KubeVirtVersions returns the versions that the model plays in full. With real programs it returns only
// the empty one, which stands for theirs.
func KubeVirtVersions() []kubevirt.Version {
	if KubeVirtDir() != "" {
		return []kubevirt.Version{""}
	}
	return []kubevirt.Version{kubevirt.V16, kubevirt.V19}
}

// useKubeVirtDir puts a test on the real programs, if there are any.
func (o *Options) useKubeVirtDir(t testing.TB) {
	t.Helper()
	if o.NoKubeVirt || o.KubeVirt.Dir != "" {
		return
	}
	if o.KubeVirt.Dir = KubeVirtDir(); o.KubeVirt.Dir != "" && o.KubeVirt.Version != "" {
		t.Skipf("it needs the model, to play KubeVirt %s", o.KubeVirt.Version)
	}
}

// chooseBackend starts nothing yet, so that a wrong choice fails at once.
func chooseBackend(options Options, dir string) (func(*controlplane.ControlPlane) kubevirt.Backend, error) {
	switch o := options.KubeVirt; {
	case o.Dir == "":
		m, err := model.New(o.Version, options.Logf)
		return func(*controlplane.ControlPlane) kubevirt.Backend { return m }, err
	case o.Version != "":
		return nil, fmt.Errorf("the programs in %s cannot play KubeVirt %s", o.Dir, o.Version)
	default:
		folder, err := upstream.Open(o.Dir)
		return func(plane *controlplane.ControlPlane) kubevirt.Backend { return upstream.New(folder, plane, dir) }, err
	}
}
