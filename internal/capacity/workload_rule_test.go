package capacity

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestAForbiddenHostIsNoRoom(t *testing.T) {
	p := policy.Default()
	p.WorkloadRules = policy.WorkloadRules{{Name: "licence", Nodes: labels.Set{corev1.LabelHostname: "a"}.AsSelector()}}
	r := Assess(f.Snapshot(f.Nodes("a", "b"), worker("w", "a"), pending("large", "56Gi")), p, "")
	expect(t, 3, r.Pools[0].More.ByRequests)
	expect(t, 1, len(r.Unmet))
	if stranded := r.Hosts[0].Stranded; len(stranded) != 1 || stranded[0].Reason != move.WorkloadRule {
		t.Errorf("stranded %+v, want the worker, for the rule", stranded)
	}
}
