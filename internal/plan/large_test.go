//go:build unix

package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestTheSameShareOfHostsIsSpareAtEverySize(t *testing.T) {
	for _, hosts := range []int{50, 200, 2000} {
		spare, warnings := plan.Spare(usage.Build(idleHosts(hosts)), policy.Default())
		if share := 100 * len(spare) / hosts; share != 92 || len(warnings) > 0 {
			t.Errorf("%d%% of %d hosts are spare, with the warnings %q", share, hosts, warnings)
		}
	}
}

// Each of the 100 hosts has 64 VMs' worth of memory, and five VMs.
func TestALargeCompactionKeepsRulesAndFailover(t *testing.T) {
	p := policy.Default()
	p.Goals.Load, p.Goals.Compact, p.Limits.PlanSize = nil, compactingIdle().Goals.Compact, 500
	for name, c := range map[string]struct {
		in             usage.Input
		failures, stay int
	}{
		"by room":          {idleHosts(100), 0, 8},
		"by failover":      {idleHosts(100), 2, 10},
		"by anti-affinity": {apartPools(100, 20), 0, 20},
	} {
		made := plan.Make(usage.Build(c.in), withFailover(p, c.failures, ""))
		if len(made.Emptied) != 100-c.stay || len(made.Moves) != 5*len(made.Emptied) {
			t.Errorf("%s: %d moves empty %d hosts", name, len(made.Moves), len(made.Emptied))
		}
		for _, m := range made.Moves {
			if slices.Contains(made.Emptied, m.To) {
				t.Errorf("%s: %s goes to %s, which is emptied", name, m.Name, m.To)
			}
		}
	}
}

// twoOnEach has hosts of 64 GiB with two VMs each. The sums leave room, but no host can take a third.
func twoOnEach(hosts int) (parts f.Parts) {
	for i := range hosts {
		host := fmt.Sprint("host-", i)
		parts = append(parts, f.Node(host), sized(host+"-a", 22).On(host), sized(host+"-b", 22).On(host))
	}
	return parts
}

func TestASearchThatIsCutShortSaysSo(t *testing.T) {
	cutShort := func(warnings []string) bool { return strings.Contains(fmt.Sprint(warnings), "cut short") }
	// Twelve VMs are to leave, and there are eleven places, which can be taken in 11! ways.
	pigeons := f.Parts{f.Node("big").Offers(corev1.ResourceMemory, "512Gi")}
	for i := range 12 {
		pigeons = append(pigeons, sized(fmt.Sprint("vm-", i), 22).On("big"))
	}
	for i := range 11 {
		host := fmt.Sprint("host-", i)
		pigeons = append(pigeons, f.Node(host), sized("on-"+host, 22).On(host).NotMigratable())
	}
	if _, warnings := plan.Spare(f.Snapshot(pigeons), policy.Default()); !cutShort(warnings) {
		t.Errorf("compaction warns %q", warnings)
	}
	if made := plan.Drain(f.Snapshot(pigeons), policy.Default(), []string{"big"}); !cutShort(made.Warnings) {
		t.Errorf("the drain warns %q", made.Warnings)
	}
	if _, warnings := plan.Spare(f.Snapshot(twoOnEach(8)), policy.Default()); cutShort(warnings) {
		t.Errorf("where nothing could move, compaction warns %q", warnings)
	}

	p := policy.Base()
	p.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.8}}
	blocked := plan.Make(f.Snapshot(twoOnEach(70)), p).Blocked
	if len(blocked) != 70 || blocked[0].Reason != move.InsufficientResources || blocked[69].Reason != move.SearchCutShort {
		t.Errorf("of 70 nodes that stay, it says %+v", blocked)
	}
}
