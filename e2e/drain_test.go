package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// emptying is what the plan's JSON says of nodes that are to be emptied.
type emptying struct {
	Mode    string                          `json:"mode"`
	Emptied []string                        `json:"emptied"`
	Blocked []struct{ Name, Reason string } `json:"blocked"`
}

func (p *run) emptying() (e emptying) {
	p.rig.t.Helper()
	must(p.rig.t, json.Unmarshal(p.stdout.Bytes(), &e))
	return e
}

// podsByHost asks the API server, and leaves out finished pods. Those that have no host are under "".
func (r *rig) podsByHost() map[string][]corev1.Pod {
	r.t.Helper()
	pods, err := r.Kube.CoreV1().Pods("").List(r.t.Context(), metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	must(r.t, err)
	hosts := map[string][]corev1.Pod{}
	for _, pod := range pods.Items {
		hosts[pod.Spec.NodeName] = append(hosts[pod.Spec.NodeName], pod)
	}
	return hosts
}

func (r *rig) checkDrained(host string, podsLeft int) {
	r.t.Helper()
	node, err := r.Kube.CoreV1().Nodes().Get(r.t.Context(), host, metav1.GetOptions{})
	must(r.t, err)
	if pods := r.podsByHost()[host]; !node.Spec.Unschedulable || len(pods) != podsLeft {
		r.t.Errorf("want %s cordoned with %d pods, got %t and %d", host, podsLeft, node.Spec.Unschedulable, len(pods))
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	const pooled, stuck = "host-01", "host-02"
	// It is taken for a running controller's, which a drain has to leave.
	taint := corev1.Taint{Key: "nodeutilization.descheduler.openshift.io/appropriate", Effect: corev1.TaintEffectPreferNoSchedule}
	cluster := sandbox.Cluster{
		Hosts: sandbox.Hosts(4),
		VMs: append(sandbox.NodePool{Cluster: "blue", Hosts: []string{pooled, pooled, pooled}}.VMs(),
			sandbox.VM{Name: "gpu", Host: stuck, NotMigratable: true}, sandbox.VM{Name: "free", Host: stuck}),
		Deployments: []sandbox.Deployment{{Name: "web", Hosts: []string{pooled, pooled}, Budget: sandbox.MaxUnavailable(1)}},
	}
	cluster.Hosts[3].Taints = []corev1.Taint{taint}
	r := newRig(t, cluster, sandbox.Options{})

	// A drain that cannot finish changes nothing, not even on the host that could be emptied.
	refused := r.start("drain", pooled, stuck)
	refused.wait(1)
	if e := refused.emptying(); e.Mode != "Refused" || len(e.Blocked) != 1 || e.Blocked[0].Reason != "NotMigratable" ||
		!strings.Contains(refused.stderr.String(), "default/gpu on "+stuck) {
		t.Errorf("want a refusal that names default/gpu, got %+v", e)
	}
	r.start("drain", stuck, "--dry-run").wait(1)
	rehearsed := r.readOnly("drain", pooled, "--dry-run")
	if writes := r.writes(time.Time{}); len(writes) > 0 || len(rehearsed.Moves) != 5 {
		t.Fatalf("want 5 moves and no write, got %+v and %v", rehearsed.Moves, writes)
	}

	// One that is interrupted goes on where it stopped, and waits for the migration that it had left.
	wave := rehearsed.firstWave()
	slow := wave[slices.IndexFunc(wave, func(m move) bool { return m.Action == "Migrate" })].key()
	r.KubeVirt.Inject(slow, kubevirt.HoldRunning)
	first := r.start("drain", pooled)
	sandbox.Await(t, "a migration to run", func() bool {
		return slices.ContainsFunc(r.migrationsIn(virtv1.MigrationRunning), func(m kubevirt.Migration) bool { return m.VM == slow })
	})
	must(t, first.cmd.Process.Signal(os.Interrupt))
	first.finish(1)
	second := r.start("drain", pooled)
	r.KubeVirt.Release(slow)
	second.finish(0)
	r.checkDrained(pooled, 0)
	if diff := cmp.Diff([]string{pooled}, second.emptying().Emptied); diff != "" || !strings.Contains(first.stderr.String(), "timeLeft") {
		t.Errorf("want the time left to be shown, and emptied (-want +got):\n%s", diff)
	}
	r.checkMigrations()
	r.checkNoVMStopped()
	r.checkPodRemovals()

	partial := r.start("drain", stuck, "--partial")
	partial.wait(0)
	r.checkDrained(stuck, 1)
	if e := partial.emptying(); len(e.Emptied) > 0 || len(e.Blocked) != 1 || r.Placement()[types.NamespacedName{Namespace: "default", Name: "gpu"}] != stuck {
		t.Errorf("want default/gpu to stay as the one blocker, got %+v", e)
	}
	if stopped, taints := r.KubeVirt.Stopped(), r.taints()["host-04"]; len(stopped) > 0 || !slices.Contains(taints, taint) {
		t.Errorf("want no VM stopped and the taint kept, got %v and %v", stopped, taints)
	}
}
