package plan_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func withFailover(p policy.Policy, count int, key string) policy.Policy {
	p.Failover = &policy.Failover{Count: count, TopologyKey: key}
	return p
}

func TestCompactionKeepsRoomForFailover(t *testing.T) {
	p := policy.Base()
	p.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.5}}
	parts := f.Parts{}
	for i := range 6 {
		host := fmt.Sprint("host-", i)
		parts = append(parts, f.Node(host).Label("rack", fmt.Sprint("rack-", i/3)), sized("on-"+host, 12).On(host))
	}
	for _, c := range []struct {
		count, stay int
		key         string
	}{{0, 2, ""}, {1, 3, ""}, {2, 4, ""}, {1, 4, "rack"}, {2, 6, "rack"}} {
		if made := plan.Make(f.Snapshot(parts), withFailover(p, c.count, c.key)); 6-len(made.Emptied) != c.stay {
			t.Errorf("%+v: it empties %v", c, made.Emptied)
		}
	}
}

func TestAnApprovedCompactionIsHeldAgainstFailover(t *testing.T) {
	p := withFailover(policy.Base(), 1, "")
	p.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.5}}
	parts := f.Parts{f.Nodes("a", "b", "c"), sized("x", 10).On("a"), sized("y", 12).On("b"), sized("z", 14).On("c")}
	made := plan.Make(f.Snapshot(parts), p)
	if again := plan.Approved(f.Snapshot(parts), p, made.Moves, nil); len(again.Moves) != 1 {
		t.Fatalf("as it was planned: %q, skipped %+v", outline(again), again.Skipped)
	}
	again := plan.Approved(f.Snapshot(parts, sized("since", 40).On("b")), p, made.Moves, nil)
	if len(again.Moves) > 0 || again.Skipped[0].Reason != move.FailoverAtRisk {
		t.Errorf("with one more VM: %q, skipped %+v", outline(again), again.Skipped)
	}
}

func TestSpreadDoesNotUseUpTheRoomForFailover(t *testing.T) {
	parts := f.Parts{f.Nodes("a", "b", "c"), sized("big", 58).On("a").NotMigratable(), sized("w1", 10).On("b").Pool("workers"), sized("w2", 10).On("b").Pool("workers")}
	if got := outline(plan.Make(f.Snapshot(parts), policy.Default())); got != "1 w1>c" {
		t.Fatalf("without failover: got %q", got)
	}
	if got := outline(plan.Make(f.Snapshot(parts), withFailover(policy.Default(), 1, ""))); got != "w1:FailoverAtRisk, w2:FailoverAtRisk" {
		t.Errorf("got %q", got)
	}
}

func TestRestoringFailover(t *testing.T) {
	big := sized("big", 58).On("a")
	for name, c := range map[string]struct {
		parts      f.Parts
		want, says string
	}{
		"by a move":          {f.Parts{big, sized("x", 10).On("b"), sized("y", 12).On("c")}, "1 x>c", ""},
		"or by more hosts":   {f.Parts{big, sized("x", 40).On("b"), sized("y", 2).On("c"), sized("z", 30).On("c")}, "", "add hosts with room for 58Gi memory"},
		"a pinned VM cannot": {f.Parts{sized("gpu", 4).On("a").Placed(pinnedTo("a"))}, "gpu:NodeSelectorMismatch", "pinned"},
	} {
		made := plan.Make(f.Snapshot(f.Nodes("a", "b", "c"), c.parts), withFailover(policy.Base(), 1, ""))
		if got := outline(made); !strings.HasPrefix(got, c.want) || (c.want == "" && len(made.Moves) > 0) || !strings.Contains(fmt.Sprint(made.Blocked), c.says) {
			t.Errorf("%s: got %q, %+v", name, got, made.Blocked)
		}
	}
}

func TestMaintenanceWarnsWhileItUsesUpFailover(t *testing.T) {
	for gib, warns := range map[int]bool{10: false, 25: true} {
		snapshot := f.Snapshot(f.Nodes("a", "b", "c"), sized("x", gib).On("a"), sized("y", gib).On("b"), sized("z", gib).On("c"))
		p := withFailover(policy.Default(), 1, "")
		for _, made := range []*plan.Plan{plan.Drain(snapshot, p, []string{"a"}), plan.Maintain(snapshot, p, plan.Campaign{Nodes: []string{"a", "b"}, MaxUnavailable: 1})} {
			if strings.Contains(fmt.Sprint(made.Warnings), "failover") != warns || len(made.Blocked) > 0 {
				t.Errorf("VMs of %d GiB: %q, %+v", gib, made.Warnings, made.Blocked)
			}
		}
	}
}

// There are too many sets of three hosts to try each.
func TestFailoverInALargeCluster(t *testing.T) {
	for each, hasRoom := range map[int]bool{3: true, 4: false} {
		parts := f.Parts{}
		for i := range 100 {
			host := fmt.Sprint("host-", i)
			parts = append(parts, f.Node(host))
			for j := range each {
				parts = append(parts, sized(fmt.Sprint(host, "-", j), 15).On(host))
			}
		}
		if got := plan.Make(f.Snapshot(parts), withFailover(policy.Base(), 3, "")).Vitals.Failover; got.HasRoom != hasRoom {
			t.Errorf("%d VMs on each host: got %+v", each, got)
		}
	}
}
