package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// Names that users are promised.
const (
	ourName           = "virt-rebalancer" // of the namespace, the service account and the lease
	historyName       = "virt-rebalancer-history"
	operatorNamespace = "openshift-kube-descheduler-operator"
	configValid       = "VirtRebalancerConfigValid"
	acting            = "VirtRebalancerActing"

	cyclesMetric      = "virt_rebalancer_cycle_duration_seconds_count"
	configValidMetric = "virt_rebalancer_config_valid"
	plannedMetric     = "virt_rebalancer_planned_moves"
	movesMetric       = "virt_rebalancer_moves_total"
)

// auditPoll keeps a wait on the audit log, which is read whole, from starving the sandbox.
const auditPoll = 250 * time.Millisecond

// site is a sandbox with the plain manifests applied. Their pod runs nothing there, so the test
// starts the program in its place, with the service account's token.
type site struct {
	*rig
	kubeconfig string
	// deleted are the VMs that the test itself took away.
	deleted []types.NamespacedName
	// down and up bound a restart of the API server, which refuses everyone until it has read the roles.
	down, up time.Time
}

func newSite(t *testing.T, cluster sandbox.Cluster) *site {
	t.Helper()
	return newSiteWith(t, "../deploy", cluster, sandbox.Options{})
}

func newSiteWith(t *testing.T, kustomization string, cluster sandbox.Cluster, options sandbox.Options) *site {
	t.Helper()
	program.Require(t, "kubectl")
	s := &site{rig: newRig(t, cluster, options)}
	s.user = controlplane.ServiceAccount(ourName, ourName)
	s.kubectl("apply", "-k", kustomization)
	s.issueToken()
	return s
}

func (s *site) issueToken() {
	s.t.Helper()
	var err error
	s.kubeconfig, err = s.ControlPlane.ServiceAccountKubeconfig(s.t.Context(), ourName, ourName)
	must(s.t, err)
}

// kubectl acts as the administrator, and returns standard output.
func (s *site) kubectl(args ...string) []byte {
	s.t.Helper()
	path, err := program.Find("kubectl")
	must(s.t, err)
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), path, args...)
	cmd.Env = []string{"KUBECONFIG=" + s.ControlPlane.Kubeconfig(controlplane.Harness), "HOME=" + s.Dir}
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return output
}

func (s *site) installOurCRD() {
	s.t.Helper()
	s.kubectl("create", "-k", "../deploy/crd")
	s.awaitCRD()
}

// operatorCRD returns the path of OpenShift's own CRD, or skips the test.
func operatorCRD(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("PUBLIC_CONFIGS")
	if dir == "" {
		t.Skip("set PUBLIC_CONFIGS to a folder that holds OpenShift's CRD as operator/crd.yaml")
	}
	return filepath.Join(dir, "operator", "crd.yaml")
}

func (s *site) installOperatorCRD(path string) {
	s.t.Helper()
	s.kubectl("apply", "-f", path)
	if len(s.kubectl("get", "namespace", operatorNamespace, "--ignore-not-found")) == 0 {
		s.kubectl("create", "namespace", operatorNamespace)
	}
	s.awaitCRD()
}

func (s *site) awaitCRD() {
	s.t.Helper()
	sandbox.Await(s.t, "KubeDeschedulers to be served", func() bool {
		_, err := s.Kube.Discovery().ServerResourcesForGroupVersion("operator.openshift.io/v1")
		return err == nil
	})
}

// applyQuickProfile applies the example, with a cycle every second.
func (s *site) applyQuickProfile() {
	s.t.Helper()
	s.kubectl("apply", "-f", s.writeProfile("quick.yaml"))
}

// writeProfile writes the example with a cycle every second, and with pairs of old and new text replaced.
func (s *site) writeProfile(name string, replacements ...string) string {
	s.t.Helper()
	example, err := os.ReadFile(config)
	must(s.t, err)
	path := filepath.Join(s.Dir, name)
	replacer := strings.NewReplacer(append(replacements, "IntervalSeconds: 30", "IntervalSeconds: 1")...)
	must(s.t, controlplane.ReplaceFile(path, replacer.Replace(string(example))))
	return path
}

// edit merges JSON into the KubeDescheduler's spec.
func (s *site) edit(spec string) {
	s.t.Helper()
	s.kubectl("patch", "kubedescheduler", "cluster", "-n", operatorNamespace, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (s *site) conditions() []metav1.Condition {
	s.t.Helper()
	body, err := s.Kube.Discovery().RESTClient().Get().
		AbsPath("/apis/operator.openshift.io/v1/namespaces", operatorNamespace, "kubedeschedulers/cluster").DoRaw(s.t.Context())
	must(s.t, err)
	var object struct {
		Status struct{ Conditions []metav1.Condition }
	}
	must(s.t, json.Unmarshal(body, &object))
	return object.Status.Conditions
}

// awaitCondition waits for a status whose reason or message holds some text.
func (s *site) awaitCondition(kind string, status metav1.ConditionStatus, text string) (found metav1.Condition) {
	s.t.Helper()
	sandbox.Await(s.t, fmt.Sprintf("%s to be %s, saying %q", kind, status, text), func() bool {
		if c := meta.FindStatusCondition(s.conditions(), kind); c != nil {
			found = *c
		}
		return found.Status == status && strings.Contains(found.Reason+" "+found.Message, text)
	})
	return found
}

// requests returns what the controllers have asked of the API server since a moment.
func (s *site) requests(since time.Time) []controlplane.Request {
	s.t.Helper()
	requests, err := s.ControlPlane.Audit(s.user)
	must(s.t, err)
	return slices.DeleteFunc(requests, func(q controlplane.Request) bool { return q.Time.Before(since) })
}

// forbid fails the test for each request of a kind since a moment.
func (s *site) forbid(since time.Time, why string, is func(controlplane.Request) bool) {
	s.t.Helper()
	for _, q := range s.requests(since) {
		if is(q) {
			s.t.Errorf("%s: %v", why, q)
		}
	}
}

func writesNode(q controlplane.Request) bool { return q.IsWrite() && q.Resource == "nodes" }

func movesOrTaints(q controlplane.Request) bool { return startsMove(q) || writesNode(q) }

// controller is one process of `run`.
type controller struct {
	t       *testing.T
	process *os.Process
	url     string
	logPath string
	ended   chan struct{}
	exit    error // set once ended is closed
}

// startController returns once the process is ready, as leader or as standby. If the test
// fails, its log is shown.
func (s *site) startController(args ...string) *controller {
	s.t.Helper()
	addresses, err := program.FreeAddresses(1)
	must(s.t, err)
	log, err := os.CreateTemp(s.Dir, "controller-*.log")
	must(s.t, err)
	defer log.Close()
	cmd := exec.Command(binary, slices.Concat([]string{"run", "--metrics-bind-address", addresses[0].String()}, args)...)
	cmd.Env = []string{"KUBECONFIG=" + s.kubeconfig, "PROMETHEUS_URL=" + s.Prometheus.URL(), "HOME=" + s.Dir}
	cmd.Stdout, cmd.Stderr = log, log
	must(s.t, cmd.Start())
	c := &controller{t: s.t, process: cmd.Process, url: "http://" + addresses[0].String(), logPath: log.Name(), ended: make(chan struct{})}
	go func() {
		c.exit = cmd.Wait()
		close(c.ended)
	}()
	s.t.Cleanup(func() {
		c.kill()
		if s.t.Failed() {
			s.t.Logf("run %s:\n%s", strings.Join(args, " "), c.log())
		}
	})
	c.await("the controller to be ready", func() bool { return c.answers("/readyz") })
	return c
}

func (c *controller) log() string {
	c.t.Helper()
	log, err := os.ReadFile(c.logPath)
	must(c.t, err)
	return string(log)
}

func (c *controller) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// await is sandbox.Await, but fails at once if the process ends.
func (c *controller) await(what string, condition func() bool) {
	c.t.Helper()
	sandbox.Await(c.t, what, func() bool {
		if c.hasEnded() {
			c.t.Fatalf("waiting for %s: the controller ended (%v)", what, c.exit)
		}
		return condition()
	})
}

// kill is kill -9.
func (c *controller) kill() {
	_ = c.process.Kill() // it may have ended
	<-c.ended
}

// stop ends the process as the kubelet does, and expects exit code 0.
func (c *controller) stop() {
	c.t.Helper()
	must(c.t, c.process.Signal(syscall.SIGTERM))
	sandbox.Await(c.t, "the controller to end", c.hasEnded)
	must(c.t, c.exit)
}

func (c *controller) answers(path string) bool {
	return program.Answers(c.url+path)(c.t.Context()) == nil
}

// metric sums the series of a name that have all the given labels, written as name="value".
func (c *controller) metric(name string, labels ...string) (sum float64) {
	c.t.Helper()
	response, err := http.Get(c.url + "/metrics")
	must(c.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(c.t, err)
	for line := range strings.Lines(string(page)) {
		named := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		if named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(c.t, err)
			sum += value
		}
	}
	return sum
}

// awaitCycles waits for n whole cycles that begin after the call.
func (c *controller) awaitCycles(n int) {
	c.t.Helper()
	want := c.metric(cyclesMetric) + float64(n) + 1
	c.await(fmt.Sprint(n, " more cycles"), func() bool { return c.metric(cyclesMetric) >= want })
}

// awaitReads waits until a resource has been fetched n more times. It is the clock of a
// controller that runs no cycles: a leader reads its config at each step, and a standby the lease.
func (s *site) awaitReads(n int, resource string) {
	s.t.Helper()
	since := time.Now()
	sandbox.Await(s.t, fmt.Sprintf("%d more reads of %s", n, resource), func() bool {
		time.Sleep(auditPoll)
		return len(slices.DeleteFunc(s.requests(since), func(q controlplane.Request) bool { return q.Verb != "get" || q.Resource != resource })) >= n
	})
}

// oneHotHost is n hosts. The first is hot with load that nothing can move, so an acting
// controller always wants it tainted.
func oneHotHost(n int) sandbox.Cluster {
	hosts := sandbox.Hosts(n)
	hosts[0].Background.CPU = 12
	return sandbox.Cluster{Hosts: hosts}
}

func (s *site) awaitTaints(wanted bool) {
	s.t.Helper()
	sandbox.Await(s.t, fmt.Sprint("hosts being tainted to be ", wanted), func() bool { return len(s.taints()) > 0 == wanted })
}

// pool is a node pool that gives the controller work: all its VMs but one have to move.
type pool struct {
	*site
	namespace string
	vms       []sandbox.VM
}

// pile starts a pool on one host, with a fault in store for each VM's migrations.
func (s *site) pile(name, host string, size int, fault kubevirt.Fault) pool {
	s.t.Helper()
	vms := sandbox.NodePool{Cluster: name, Hosts: slices.Repeat([]string{host}, size), Each: sandbox.VM{Use: sandbox.Use{CPU: 0.05}}}.VMs()
	for _, vm := range vms {
		s.KubeVirt.Inject(vm.Key(), fault)
		s.startHosts[vm.Key()] = host
	}
	must(s.t, s.Add(s.t.Context(), sandbox.Cluster{VMs: vms}))
	return pool{site: s, namespace: vms[0].Key().Namespace, vms: vms}
}

func (p pool) migrations() []kubevirt.Migration {
	return slices.DeleteFunc(p.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.VM.Namespace != p.namespace })
}

// awaitPhase returns the pool's migrations in a phase, once there are n.
func (p pool) awaitPhase(n int, phase virtv1.VirtualMachineInstanceMigrationPhase) (found []kubevirt.Migration) {
	p.t.Helper()
	sandbox.Await(p.t, fmt.Sprintf("%d migrations in %s to be %s", n, p.namespace, phase), func() bool {
		found = slices.DeleteFunc(p.migrations(), func(m kubevirt.Migration) bool { return m.Phase != phase })
		return len(found) >= n
	})
	return found
}

// release ends the pool's faults, but for those of the given VMs.
func (p pool) release(but ...types.NamespacedName) {
	for _, vm := range p.vms {
		if !slices.Contains(but, vm.Key()) {
			p.KubeVirt.Release(vm.Key())
		}
	}
}

// awaitSpread waits until no two of the pool's VMs share a host, and expects so many migrations in all.
func (p pool) awaitSpread(migrations int) {
	p.t.Helper()
	sandbox.Await(p.t, p.namespace+" to be spread", func() bool {
		taken := map[string]bool{}
		for vm, host := range p.Placement() {
			if vm.Namespace == p.namespace {
				if taken[host] {
					return false
				}
				taken[host] = true
			}
		}
		return !slices.ContainsFunc(p.migrations(), underWay)
	})
	if got := p.migrations(); len(got) != migrations {
		p.t.Errorf("want %d migrations in %s, got %+v", migrations, p.namespace, got)
	}
}

func underWay(m kubevirt.Migration) bool { return m.Ended.IsZero() }

// checkControllerPromises judges all that has happened. Call it once the controller is switched off.
func (s *site) checkControllerPromises() {
	s.t.Helper()
	s.checkEachVMMovedOnce()
	if stopped := s.KubeVirt.Stopped(); len(stopped) > 0 {
		s.t.Errorf("VMs stopped: %v", stopped)
	}
	placement := s.Placement()
	for vm := range s.startHosts {
		if placement[vm] == "" && !slices.Contains(s.deleted, vm) {
			s.t.Errorf("%s no longer runs", vm)
		}
	}
	if peak := s.KubeVirt.Peaks().Unfinished; peak.Cluster > clusterLimit || peak.Source > sourceLimit {
		s.t.Errorf("KubeVirt's limits were passed: %+v migrations at once", peak)
	}
	s.checkTaintsGone()
	s.checkRights()
	s.forbid(time.Time{}, "KubeVirt had to refuse a migration", func(q controlplane.Request) bool {
		return startsMove(q) && !q.RemovesPod() && q.Code >= 400 && q.Code < 500
	})
	s.forbid(time.Time{}, "only the test's ordinary pods may go, and by eviction", func(q controlplane.Request) bool {
		pod := s.startPods[types.NamespacedName{Namespace: q.Namespace, Name: q.Name}]
		return q.RemovesPod() && (pod == nil || kubevirt.IsLauncher(pod) || q.Subresource != "eviction")
	})
	sandbox.Await(s.t, "no target pod to be left waiting", func() bool {
		return !slices.ContainsFunc(s.Pods(), func(pod *corev1.Pod) bool { return kubevirt.IsLauncher(pod) && pod.Status.Phase == corev1.PodPending })
	})
}

func (s *site) checkRights() {
	s.t.Helper()
	s.forbid(time.Time{}, "the service account lacks a right", func(q controlplane.Request) bool {
		return q.Code == http.StatusForbidden && (q.Time.Before(s.down) || q.Time.After(s.up))
	})
}

// checkEachVMMovedOnce also holds for failures, since no test outlasts a back-off.
func (s *site) checkEachVMMovedOnce() {
	s.t.Helper()
	seen := map[types.NamespacedName]bool{}
	for _, m := range s.KubeVirt.Migrations() {
		switch {
		case seen[m.VM]:
			s.t.Errorf("%s was migrated twice: %+v", m.VM, m)
		case underWay(m):
			s.t.Errorf("the migration of %s was left %s", m.VM, m.Phase)
		case m.Aborted && !slices.Contains(s.deleted, m.VM):
			s.t.Errorf("the migration of %s was cancelled after the hand-off", m.VM)
		case m.Asked == "":
			s.t.Errorf("the migration of %s was not pinned", m.VM)
		}
		seen[m.VM] = true
	}
}

// switchOff deletes the KubeDescheduler, and checks the promises once the taints have gone.
func (s *site) switchOff() {
	s.t.Helper()
	s.awaitTaints(true)
	s.kubectl("delete", "-f", config)
	s.awaitTaints(false)
	s.checkControllerPromises()
}

// step is one chapter of a test whose chapters share a sandbox.
type step struct {
	name string
	run  func()
}

// play runs steps in order, up to the first that fails.
func (s *site) play(steps ...step) {
	s.t.Helper()
	for _, step := range steps {
		began := time.Now()
		s.t.Log(step.name)
		if step.run(); s.t.Failed() {
			s.t.FailNow()
		}
		s.t.Logf("  took %s", time.Since(began).Round(time.Second/10))
	}
}
