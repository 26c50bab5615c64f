package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func TestCapacityCountsWhatTheSchedulerPlaces(t *testing.T) {
	t.Parallel()
	hosts := []sandbox.Host{
		{Name: "plain", Memory: 64 * sandbox.GiB},
		{Name: "shared", Memory: 96 * sandbox.GiB},
		{Name: "other-cpu", Memory: 40 * sandbox.GiB, CPU: sandbox.CPU{Vendor: "AMD", Model: "EPYC"}},
		{Name: "few-cores", Cores: 1},
		{Name: "dedicated", Taints: []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}},
	}
	pool := sandbox.NodePool{Cluster: "blue", Hosts: []string{"plain", "shared"}, Each: sandbox.VM{Memory: 16 * sandbox.GiB}}
	r := newRig(t, sandbox.Cluster{Hosts: hosts, VMs: append(pool.VMs(), sandbox.VM{Name: "db", Host: "shared", Memory: 30 * sandbox.GiB})}, sandbox.Options{})
	counted := r.furtherVMs()
	if counted == 0 {
		t.Fatal("no room was found")
	}

	const surplus = 3
	launchers := r.Pods()
	model := launchers[slices.IndexFunc(launchers, func(pod *corev1.Pod) bool { return kubevirt.IsLauncher(pod) && pod.Labels[sandbox.PoolLabel] != "" })]
	for i := range counted + surplus {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("further-", i), Labels: map[string]string{
			"further": "true", sandbox.PoolLabel: model.Labels[sandbox.PoolLabel],
		}}, Spec: *model.Spec.DeepCopy()}
		pod.Spec.NodeName = ""
		_, err := r.Kube.CoreV1().Pods(model.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
		must(t, err)
	}
	var placed, refused int
	sandbox.Await(t, "the scheduler to judge every launcher", func() bool {
		placed, refused = 0, 0
		for _, pod := range r.Pods() {
			switch {
			case pod.Labels["further"] == "":
			case pod.Spec.NodeName != "":
				placed++
			case kubevirt.IsRefused(pod):
				refused++
			}
		}
		return placed+refused == counted+surplus
	})
	t.Logf("counted %d; the scheduler placed %d and refused %d", counted, placed, refused)
	if placed != counted {
		t.Error("the count is not what the scheduler placed")
	}
	if left := r.furtherVMs(); left != 0 {
		t.Errorf("room for %d is found in a full cluster", left)
	}
}

// furtherVMs asks how many more VMs of the only pool fit by requests.
func (r *rig) furtherVMs() int {
	r.t.Helper()
	p := r.start("capacity")
	must(r.t, p.cmd.Wait())
	var doc struct {
		Kind  string
		Pools []struct{ More struct{ ByRequests int } }
	}
	if err := json.Unmarshal(p.stdout.Bytes(), &doc); err != nil || doc.Kind != "Capacity" || len(doc.Pools) != 1 {
		r.t.Fatalf("standard output is not a Capacity with one pool (%v)", err)
	}
	if writes := r.writes(p.began); len(writes) > 0 {
		r.t.Errorf("capacity wrote: %v", writes)
	}
	return doc.Pools[0].More.ByRequests
}
