package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

const (
	config = "../examples/hosted-control-planes.yaml"
	// runLimit only ends a run that hangs; a slow machine stays far below it.
	runLimit = 4 * time.Minute
)

// frozen makes the readings lag for ever: they go on showing the start.
var frozen = sandbox.Options{Metrics: sandbox.MetricsOptions{Frozen: true}}

// rig is a sandbox, how it stood at the start, and what the program has reported since.
type rig struct {
	*sandbox.Sandbox
	t *testing.T
	// user is whose writes are judged.
	user controlplane.User
	// kubeconfig is what start runs the program with.
	kubeconfig string
	// config is the policy's file.
	config string

	startHosts  map[types.NamespacedName]string
	startPods   map[types.NamespacedName]*corev1.Pod
	startLoads  map[string]sandbox.HostLoad
	startTaints map[string][]corev1.Taint
	reported    []move
}

func newRig(t *testing.T, cluster sandbox.Cluster, options sandbox.Options) *rig {
	t.Helper()
	r := &rig{Sandbox: sandbox.New(t, cluster, options), t: t, user: controlplane.Program, config: config}
	r.kubeconfig = r.ControlPlane.Kubeconfig(r.user)
	r.noteStart()
	return r
}

// noteStart takes the cluster as it stands for the start.
func (r *rig) noteStart() {
	r.startHosts, r.startLoads, r.startTaints = r.Placement(), r.Load.Hosts(), r.taints()
	r.startPods = map[types.NamespacedName]*corev1.Pod{}
	for _, pod := range r.Pods() {
		r.startPods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// taints asks the API server, since a watch may not yet show a run's last writes.
func (r *rig) taints() map[string][]corev1.Taint {
	r.t.Helper()
	nodes, err := r.Kube.CoreV1().Nodes().List(r.t.Context(), metav1.ListOptions{})
	must(r.t, err)
	taints := map[string][]corev1.Taint{}
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) > 0 {
			taints[node.Name] = node.Spec.Taints
		}
	}
	return taints
}

// writes returns what the program has tried to change since a moment.
func (r *rig) writes(since time.Time) []controlplane.Request {
	r.t.Helper()
	requests, err := r.ControlPlane.Audit(r.user)
	must(r.t, err)
	if len(requests) == 0 {
		r.t.Fatal("the audit log does not show the program at all")
	}
	return slices.DeleteFunc(requests, func(q controlplane.Request) bool { return !q.IsWrite() || q.Time.Before(since) })
}

// document is the plan's JSON as users are promised it. It is declared afresh, so that a
// renamed field fails here.
type document struct {
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Moves      []move        `json:"moves"`
	Remaining  []move        `json:"remaining"`
	Taints     []taintChange `json:"taints"`
	Warnings   []string      `json:"warnings"`
}

type taintChange struct {
	Node   string   `json:"node"`
	Add    []string `json:"add"`
	Remove []string `json:"remove"`
}

type move struct {
	Action    string `json:"action"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	From      string `json:"from"`
	To        string `json:"to"`
	Goal      string `json:"goal"`
	Wave      int    `json:"wave"`
	Reason    string `json:"reason"`
	Role      string `json:"role"`
}

// eventReason names no other workload, which may be another tenant's.
func (m move) eventReason() string {
	switch m.Role {
	case "SwapsBack":
		return "it changes places with a busier VM"
	case "MakesRoom":
		return "it makes room for another VM"
	}
	return m.Reason
}

func (m move) key() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Namespace, Name: m.Name}
}

func (d document) firstWave() []move {
	return slices.DeleteFunc(slices.Clone(d.Moves), func(m move) bool { return m.Wave != 1 })
}

// run is one run of the program.
type run struct {
	rig            *rig
	cmd            *exec.Cmd
	began          time.Time
	stdout, stderr bytes.Buffer
}

// start runs the program with the config and JSON output. It sees no environment but the
// sandbox's. If the test fails, its output is logged.
func (r *rig) start(args ...string) *run {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), runLimit)
	p := &run{rig: r, began: time.Now()}
	p.cmd = exec.CommandContext(ctx, binary, slices.Concat(args, []string{"--config", r.config, "-o", "json"})...)
	p.cmd.Env = append(r.Env(), "HOME="+r.Dir, "KUBECONFIG="+r.kubeconfig) // the last value counts
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	must(r.t, p.cmd.Start())
	r.t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // it has usually been waited for
		if r.t.Failed() {
			var compact bytes.Buffer
			_ = json.Compact(&compact, p.stdout.Bytes()) // wait shows output that is not JSON
			r.t.Logf("%s:\n%s%s", strings.Join(args, " "), &p.stderr, &compact)
		}
	})
	return p
}

// wait expects an exit code, and returns the one document on standard output.
func (p *run) wait(exitCode int) document {
	t := p.rig.t
	t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != exitCode {
		t.Fatalf("%v: want exit code %d, got %d (%v)", p.cmd.Args[1:], exitCode, p.cmd.ProcessState.ExitCode(), err)
	}
	if kv := p.rig.KubeVirt; kv != nil {
		must(t, kv.CatchUp(t.Context()))
	}
	var doc document
	if err := json.Unmarshal(p.stdout.Bytes(), &doc); err != nil || doc.Kind != "RebalancePlan" || doc.APIVersion != "virt-rebalancer.io/v1alpha1" {
		t.Fatalf("standard output is not one RebalancePlan (%v):\n%s", err, &p.stdout)
	}
	for _, m := range doc.Moves {
		if m.Reason == "" || m.Goal == "" {
			t.Errorf("a move has no goal or no reason: %+v", m)
		}
	}
	return doc
}

// finish is wait for a run that acts. The promises are checked against the moves that it reports.
func (p *run) finish(exitCode int) document {
	p.rig.t.Helper()
	doc := p.wait(exitCode)
	p.rig.reported = append(p.rig.reported, doc.Moves...)
	return doc
}

// readOnly runs a command that has to succeed without a write.
func (r *rig) readOnly(args ...string) document {
	r.t.Helper()
	p := r.start(args...)
	doc := p.wait(0)
	if writes := r.writes(p.began); len(writes) > 0 {
		r.t.Errorf("%v wrote: %v", args, writes)
	}
	return doc
}
