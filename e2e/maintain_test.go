package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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

const annotationPrefix = "virt-rebalancer.io/"

// campaign is what the JSON of maintain and of status says of a rolling maintenance.
type campaign struct {
	Hosts       []hostPhase `json:"hosts"`
	Maintenance []hostPhase `json:"maintenance"`
	Cordoned    []string    `json:"cordoned"`
}

type hostPhase struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
}

func (r *rig) campaignIn(output string) (c campaign) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(output), &c))
	return c
}

func countPhases(hosts []hostPhase) map[string]int {
	counts := map[string]int{}
	for _, h := range hosts {
		counts[h.Phase]++
	}
	return counts
}

// node asks the API server.
func (r *rig) node(name string) *corev1.Node {
	r.t.Helper()
	node, err := r.Kube.CoreV1().Nodes().Get(r.t.Context(), name, metav1.GetOptions{})
	must(r.t, err)
	return node
}

func (r *rig) patchNode(name, patch string, subresources ...string) {
	r.t.Helper()
	_, err := r.Kube.CoreV1().Nodes().Patch(r.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	must(r.t, err)
}

func (r *rig) setCordon(host string, cordoned bool) {
	r.t.Helper()
	r.patchNode(host, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, cordoned))
}

func (r *rig) setBootID(host, id string) {
	r.t.Helper()
	r.patchNode(host, fmt.Sprintf(`{"status":{"nodeInfo":{"bootID":%q}}}`, id), "status")
}

func ourAnnotations(node *corev1.Node) map[string]string {
	ours := maps.Clone(node.Annotations)
	maps.DeleteFunc(ours, func(key, _ string) bool { return !strings.HasPrefix(key, annotationPrefix) })
	return ours
}

// checkNothingIsLeft expects no cordon, no annotation of ours and none of our locks.
func (r *rig) checkNothingIsLeft() {
	r.t.Helper()
	for host := range r.startLoads {
		if node := r.node(host); node.Spec.Unschedulable || len(ourAnnotations(node)) > 0 {
			r.t.Errorf("%s is left with the cordon %t and %v", host, node.Spec.Unschedulable, ourAnnotations(node))
		}
	}
	leases, err := r.Kube.CoordinationV1().Leases(metav1.NamespaceSystem).List(r.t.Context(), metav1.ListOptions{})
	must(r.t, err)
	for _, lease := range leases.Items {
		if strings.HasPrefix(lease.Name, ourName) {
			r.t.Errorf("the Lease %s is left", lease.Name)
		}
	}
}

// awaitCopy waits until a migration that is held in Running has got there.
func (r *rig) awaitCopy() {
	r.t.Helper()
	sandbox.Await(r.t, "a migration to run", func() bool { return len(r.migrationsIn(virtv1.MigrationRunning)) > 0 })
}

// workshop is a folder through which the test sees --exec's command begin, and lets it end.
type workshop struct {
	rig *rig
	dir string
}

func (w workshop) command() string {
	return fmt.Sprintf(`cd '%s' && touch "$NODE_NAME" && while [ -e "$NODE_NAME" ]; do sleep 0.1; done`, w.dir)
}

// awaitHost returns the one for which the command runs.
func (w workshop) awaitHost() (host string) {
	t := w.rig.t
	t.Helper()
	sandbox.Await(t, "the command to run", func() bool {
		entries, err := os.ReadDir(w.dir)
		if must(t, err); len(entries) > 0 {
			host = entries[0].Name()
		}
		return host != ""
	})
	return host
}

// serve expects the next host to be empty, and reboots it.
func (w workshop) serve() string {
	r := w.rig
	r.t.Helper()
	host := w.awaitHost()
	r.checkDrained(host, 0)
	r.setBootID(host, "patched")
	must(r.t, os.Remove(filepath.Join(w.dir, host)))
	return host
}

func TestMaintainPatchesEveryHostDespiteACrash(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(6), Deployments: osds("host-02", "host-05"), VMs: slices.Concat(
		sandbox.NodePool{Cluster: "blue", Hosts: []string{"host-01", "host-02", "host-03", "host-04", "host-05", "host-06"}}.VMs(),
		sandbox.NodePool{Cluster: "green", Hosts: []string{"host-01", "host-03", "host-05"}, AntiAffinity: true}.VMs(),
	)}
	r := newRig(t, cluster, sandbox.Options{})
	for _, host := range cluster.Hosts {
		r.setBootID(host.Name, "unpatched")
	}
	operator, shop := r.startLonghorn(), workshop{r, t.TempDir()}
	args := []string{"maintain", "--all", "--exec", shop.command(), "--wait-for-reboot", "--refill"}
	dryRun := append(slices.Clone(args), "--dry-run")
	rehearsed := r.readOnly(dryRun...)

	// It dies in the second turn, while a VM is being copied.
	first := r.start(args...)
	shop.awaitHost()
	r.start(dryRun...).wait(0) // although one OSD is down, and the other's turn is to come
	for _, vm := range cluster.VMs {
		r.KubeVirt.Inject(vm.Key(), kubevirt.HoldRunning)
	}
	patched := []string{shop.serve()}
	r.awaitCopy()
	r.admin().run(1, "maintain --all", "is running a maintenance")
	must(t, first.cmd.Process.Kill())
	_ = first.cmd.Wait() // it was killed
	status := r.campaignIn(r.admin().run(0, "status -o json"))
	if diff := cmp.Diff(map[string]int{"Done": 1, "Draining": 1, "Waiting": 4}, countPhases(status.Maintenance)); diff != "" {
		t.Errorf("the phases in status (-want +got):\n%s", diff)
	}

	second := r.start(args...)
	for _, vm := range cluster.VMs {
		r.KubeVirt.Release(vm.Key())
	}
	for len(patched) < len(cluster.Hosts) {
		patched = append(patched, shop.serve())
	}
	second.wait(0)
	operator.stop()

	if got := r.campaignIn(second.stdout.String()); countPhases(got.Hosts)["Done"] != 6 || len(got.Cordoned) > 0 {
		t.Errorf("want 6 hosts done and none cordoned, got %+v", got)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(patched)))) != 6 {
		t.Errorf("want each host patched once, got %v", patched)
	}
	if len(operator.mostDown) != 1 {
		t.Errorf("want one host down at a time, got %v", operator.mostDown)
	}
	r.checkNoVMStopped()
	r.checkOnlyStorageWasEvicted(len(cluster.Hosts) + len(cluster.Deployments))
	r.checkPoolsAreSpread()
	r.checkNothingIsLeft()
	r.checkTaintsGone()
	planned := slices.DeleteFunc(rehearsed.Moves, func(m move) bool { return m.Action != "Migrate" })
	if made := r.KubeVirt.Migrations(); len(made) > len(planned) {
		t.Errorf("the rehearsal had %d migrations, and there were %d: %+v", len(planned), len(made), made)
	}
	t.Logf("in the order %v: %d migrations of %d VMs", patched, len(r.KubeVirt.Migrations()), len(cluster.VMs))
}

func (r *rig) checkOnlyStorageWasEvicted(want int) {
	r.t.Helper()
	evicted := 0
	for _, q := range r.writes(time.Time{}) {
		if q.RemovesPod() && (q.Subresource != "eviction" || q.Namespace != longhornNamespace && q.Namespace != rookNamespace) {
			r.t.Errorf("only storage pods may go, and by eviction: %v", q)
		} else if q.RemovesPod() && q.Code < 300 {
			evicted++
		}
	}
	if evicted != want {
		r.t.Errorf("want %d evictions, got %d", want, evicted)
	}
}
