package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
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
