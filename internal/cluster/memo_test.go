package cluster_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestAMemoFollowsAnObjectThatIsReplaced(t *testing.T) {
	in := fixture.Input(fixture.Nodes("a"), fixture.VM("db").On("a"))
	in.Memo = &cluster.Memo{}
	before := cluster.Build(in).Workloads[0]
	check(t, "needs from the memo", before.Needs, cluster.Build(in).Workloads[0].Needs)

	pod := in.Objects.Pods[0].Object().DeepCopy()
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
	pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	in.Objects.Pods = []*cluster.Pod{cluster.NewPod(pod)}
	after := cluster.Build(in).Workloads[0]
	check(t, "selector", "ssd", after.Needs.Selector["disk"])
	check(t, "requests CPU", []bool{true, false}, []bool{before.Requests.Of(cluster.CPU) > 0, after.Requests.Of(cluster.CPU) > 0})
}

func TestAMemoFollowsAHostsCPU(t *testing.T) {
	host := func(model string) []*corev1.Node {
		return fixture.Input(fixture.Node("a").CPUModel("Intel", model)).Objects.Nodes
	}
	in := fixture.Input(fixture.VM("db").On("a").Model(virtv1.CPUModeHostModel))
	in.Memo = &cluster.Memo{}
	for _, model := range []string{"Skylake", "Icelake", "Skylake"} {
		in.Objects.Nodes = host(model)
		check(t, model, "true", cluster.Build(in).Workloads[0].Needs.Selector[virtv1.SupportedHostModelMigrationCPU+model])
	}
}

func TestReplicasThatShareAllButAnInfeasibleResizeDifferInRequests(t *testing.T) {
	growing := fixture.Pod("growing").On("a").Requests(corev1.ResourceCPU, "8").With(func(p *corev1.Pod) {
		granted := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: p.Spec.Containers[0].Name, AllocatedResources: granted, Resources: &corev1.ResourceRequirements{Requests: granted},
		}}
	})
	in := fixture.Input(fixture.Nodes("a"), growing)
	refused := new(*in.Objects.Pods[0])
	refused.Name = "refused"
	refused.Status.Conditions = []cluster.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible}}
	in.Objects.Pods = append(in.Objects.Pods, refused)
	w := cluster.Build(in).Workloads
	check(t, "millicores", []int64{8000, 1000}, []int64{w[0].Requests.Of(cluster.CPU), w[1].Requests.Of(cluster.CPU)})
}

// The comparison is of every field, so one that load sets and a later build does not reset shows.
func TestALayoutKeepsNothingOfEarlierReadings(t *testing.T) {
	rich := fixture.Readings().Node("a", 0.9, 0.6).Node("b", 0.2, 0.2).Unknown("c", "it is stale").Warning("partial").
		VM("vm0", "a", 5, 3).Dirtying(1e6).Pod("web1", "b", 1, 1)
	earlier := fixture.Input(rich).Readings
	earlier.Short.Workloads[0].CPUDelay, earlier.Short.Workloads[0].Pattern = 0.5, slices.Repeat([]float64{1, 9}, metrics.PatternParts/2)
	for name, later := range map[string]cluster.Readings{
		"none":  {},
		"other": fixture.Input(fixture.Readings().Node("b", 0.5, 0.5).Node("c", 0.1, 0.1).VM("vm1", "b", 2, 2).VM("vm2", "c", 1, 1)).Readings,
	} {
		in := busyCluster()
		in.Layout, in.Readings = cluster.LayOut(in), earlier
		cluster.Build(in)
		in.Readings = later
		got, want := cluster.Build(in), cluster.Build(in.Alone())
		check(t, name, describe(want), describe(got))
		check(t, name+": plain fields", plainFields(want), plainFields(got))
	}
}

// plainFields prints the snapshot, its nodes, workloads and VMs, with each address blanked.
func plainFields(s *cluster.Snapshot) []string {
	lines := []string{fmt.Sprintf("%#v", *s)}
	for _, n := range s.Nodes {
		lines = append(lines, fmt.Sprintf("%#v", *n))
	}
	for _, w := range s.Workloads {
		lines = append(lines, fmt.Sprintf("%#v", *w))
		if w.VM != nil {
			lines = append(lines, fmt.Sprintf("%#v", *w.VM))
		}
	}
	for i, line := range lines {
		lines[i] = address.ReplaceAllString(line, "(address)")
	}
	return lines
}

var address = regexp.MustCompile(`\(0x[0-9a-f]+\)`)
