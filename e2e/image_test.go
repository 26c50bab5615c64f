package e2e

import (
	"debug/elf"
	"encoding/pem"
	"flag"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

var imageArch = flag.String("image-arch", runtime.GOARCH, "one more architecture to compile the image for; it is not run")

func TestImageBalancesTheSandbox(t *testing.T) {
	t.Parallel()
	b, chart := newBuildah(t), packageChart(t)
	// The first host stays hot, so there are taints to take off at the end.
	cluster := sandbox.PiledPools()
	cluster.Hosts[0].Background.CPU = 12
	s := &site{rig: newRig(t, cluster, sandbox.Options{})}
	s.user = controlplane.ServiceAccount(release, release)

	// Only the image's CA bundle vouches for this Prometheus.
	upstream, err := url.Parse(s.Prometheus.URL())
	must(t, err)
	prometheus := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(upstream))
	t.Cleanup(prometheus.Close)
	b.makeGolangImage(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: prometheus.Certificate().Raw})))
	architectures := slices.Compact([]string{runtime.GOARCH, *imageArch})
	b.buildImage(machinesGo(t), architectures...)
	for _, arch := range architectures {
		b.newContainer(releaseImage, arch).checkBinaryIsStatic(arch)
	}

	addresses, err := program.FreeAddresses(2)
	must(t, err)
	pod := s.installChart(chart, fmt.Sprintf("crd.install=true,prometheus.url=%s,extraArgs={--metrics-bind-address=%s,--report-bind-address=%s}",
		prometheus.URL, addresses[0], addresses[1]))
	spec := pod.Containers[0]
	image := b.newContainer(spec.Image, runtime.GOARCH)
	image.checkServesProbes(spec)
	c := s.startPod(pod, image, addresses[0].String())
	image.checkIsRestricted(c.process.Pid)

	s.awaitCRD()
	s.applyQuickProfile()
	// Each pool has three VMs on each of two hosts, and six hosts to spread over.
	for _, name := range []string{"blue", "green", "red"} {
		pool{site: s, namespace: "clusters-" + name}.awaitSpread(4)
	}
	s.checkPoolsAreSpread()
	s.awaitTaints(true)
	for _, probe := range []*corev1.Probe{spec.LivenessProbe, spec.ReadinessProbe} {
		if !c.answers(probe.HTTPGet.Path) {
			t.Errorf("the probe of %s fails", probe.HTTPGet.Path)
		}
	}
	if c.metric("virt_rebalancer_build_info", `version="v`+releaseVersion+`"`) != 1 {
		t.Errorf("the program does not report the version v%s", releaseVersion)
	}

	c.stop()
	s.checkControllerPromises()
	lease, err := s.Kube.CoordinationV1().Leases(release).Get(t.Context(), release, metav1.GetOptions{})
	must(t, err)
	if holder := lease.Spec.HolderIdentity; holder != nil && *holder != "" {
		t.Errorf("the Lease is still held by %s", *holder)
	}
	if !slices.ContainsFunc(s.requests(time.Time{}), startsMove) {
		t.Error("the audit log shows no move by the service account")
	}
}

// installChart returns the pod of the chart's Deployment.
func (s *site) installChart(chart, values string) corev1.PodSpec {
	s.t.Helper()
	newDesk(s.t, s.Sandbox).do("helm", "install", release, chart, "--namespace", release, "--create-namespace", "--set", values)
	deployment, err := s.Kube.AppsV1().Deployments(release).Get(s.t.Context(), release, metav1.GetOptions{})
	must(s.t, err)
	return deployment.Spec.Template.Spec
}

func (c container) checkBinaryIsStatic(arch string) {
	c.t.Helper()
	file, err := elf.Open(c.root + c.image.Config.Entrypoint[0])
	must(c.t, err)
	defer file.Close()
	if want := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]; file.Machine != want {
		c.t.Errorf("the binary for %s is for %s, want %s", arch, file.Machine, want)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		c.t.Errorf("the binary for %s is not static", arch)
	}
}

// checkServesProbes makes up for moving the listener to loopback: the port that the chart probes
// has to be the one that the program serves by default, on every address.
func (c container) checkServesProbes(spec corev1.Container) {
	c.t.Helper()
	help := c.do(slices.Concat([]string{"run", c.name, "--"}, c.image.Config.Entrypoint, []string{"run", "--help"})...)
	for _, probe := range []*corev1.Probe{spec.LivenessProbe, spec.ReadinessProbe} {
		i := slices.IndexFunc(spec.Ports, func(port corev1.ContainerPort) bool { return port.Name == probe.HTTPGet.Port.String() })
		if i < 0 {
			c.t.Fatalf("the container has no port named %s", &probe.HTTPGet.Port)
		}
		port := spec.Ports[i].ContainerPort
		if !strings.Contains(help, fmt.Sprintf(`":%d"`, port)) {
			c.t.Errorf("the chart probes port %d, which is no default in:\n%s", port, help)
		}
		if _, ok := c.image.Config.ExposedPorts[fmt.Sprintf("%d/tcp", port)]; !ok {
			c.t.Errorf("the chart probes port %d, but the image exposes %v", port, c.image.Config.ExposedPorts)
		}
	}
}

// echoingGo stands in for the compiler, and writes its target where the binary should go.
const echoingGo = `#!/bin/sh
while [ $# -gt 0 ]; do
	if [ "$1" = -o ]; then echo "$GOOS/$GOARCH" >"$2"; fi
	shift
done
`

// Compiling for a second architecture takes minutes, so this tests all but the compiler.
func TestImageHasABinaryForEachPlatform(t *testing.T) {
	t.Parallel()
	b := newBuildah(t)
	b.makeGolangImage("")
	goroot := t.TempDir()
	writeFile(t, goroot+"/bin/go", echoingGo, 0o755)
	b.buildImage([]string{goroot + ":/usr/local/go:ro"})
	for _, arch := range []string{"amd64", "arm64"} {
		c := b.newContainer(releaseImage, arch)
		target, err := os.ReadFile(c.root + c.image.Config.Entrypoint[0])
		must(t, err)
		if c.image.Architecture != arch || string(target) != "linux/"+arch+"\n" {
			t.Errorf("want %s, got an image for %s with a binary for %s", arch, c.image.Architecture, target)
		}
	}
}
