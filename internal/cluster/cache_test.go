package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestACacheFollowsAnObjectThatIsReplaced(t *testing.T) {
	in := fixture.Input(fixture.Nodes("a"), fixture.VM("db").On("a"))
	cache := &cluster.Cache{}
	before := cache.Build(in.Input).Workloads[0]
	check(t, "needs from the cache", before.Requirements, cache.Build(in.Input).Workloads[0].Requirements)

	pod := in.Objects.Pods[0].Object().DeepCopy()
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
	pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	in.Objects.Pods = []*object.Pod{object.NewPod(pod)}
	after := cache.Build(in.Input).Workloads[0]
	check(t, "selector", "ssd", after.Requirements.Selector["disk"])
	check(t, "requests CPU", []bool{true, false}, []bool{before.Requests.Of(cluster.CPU) > 0, after.Requests.Of(cluster.CPU) > 0})
}

func TestACacheFollowsAHostsCPU(t *testing.T) {
	host := func(model string) []*corev1.Node {
		return fixture.Input(fixture.Node("a").CPUModel("Intel", model)).Objects.Nodes
	}
	in := fixture.Input(fixture.VM("db").On("a").Model(virtv1.CPUModeHostModel))
	cache := &cluster.Cache{}
	for _, model := range []string{"Skylake", "Icelake", "Skylake"} {
		in.Objects.Nodes = host(model)
		check(t, model, "true", cache.Build(in.Input).Workloads[0].Requirements.Selector[virtv1.SupportedHostModelMigrationCPU+model])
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
	refused.Status.Conditions = []object.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible}}
	in.Objects.Pods = append(in.Objects.Pods, refused)
	w := usage.Build(in).Workloads
	check(t, "millicores", []int64{8000, 1000}, []int64{w[0].Requests.Of(cluster.CPU), w[1].Requests.Of(cluster.CPU)})
}
