package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// overAHundredHosts has hot hosts that only a swap cools, and others whose many small VMs can simply leave.
func (d *dice) overAHundredHosts() Spec {
	spec := Spec{Metrics: Metrics{Lag: lasting(pick(d, 0, time.Minute))}}
	d.addPairsOfVMs(&spec, 1+d.IntN(6), 33, 38)
	// Idle VMs make a host's busy ones look small enough to move, if load is taken from size.
	if d.chance(50) {
		for _, h := range spec.Hosts {
			spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{Name: "idle-" + h.Name, Hosts: map[string]int{h.Name: 4}, Cores: 48, MemoryGiB: 2}})
		}
	}
	for i := range d.IntN(4) {
		name := fmt.Sprint("crowded-", i+1)
		spec.Hosts = append(spec.Hosts, Host{Name: name})
		spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{Name: name, Hosts: map[string]int{name: 8}, Cores: 16, Busy: d.between(8, 10)}})
	}
	// The coolest hosts may have no VM to give in return.
	if d.chance(40) {
		d.addHeldPairsOfVMs(&spec, 10, 16, 18)
	}
	// Many hosts may be hotter still, with nothing that may move.
	if d.chance(25) {
		d.addHeldPairsOfVMs(&spec, 41, 39, 40)
	}
	d.addPairsOfVMs(&spec, 100+d.IntN(10), 19, 26)
	return spec
}

func (d *dice) addHeldPairsOfVMs(spec *Spec, hosts int, least, most float64) {
	first := len(spec.VMs)
	d.addPairsOfVMs(spec, hosts, least, most)
	for i := first; i < len(spec.VMs); i++ {
		spec.VMs[i].Hold = true
	}
}

func TestBalancingOverAHundredHosts(t *testing.T) {
	onSeeds(t, 30, map[string]int{"SwapsBack completed": 20, "went wrong": 2}, func(t *testing.T, d *dice) map[string]bool {
		m := withMishaps(newPlay(t, d.overAHundredHosts(), policy.Default()), d, sometimes(d, 30, 25))
		outcome, err := m.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
		if !m.failed {
			m.must(err)
			fresh, err := m.cycle.Preview(t.Context(), cycle.Balance{})
			m.must(err)
			if len(fresh.Plan.Moves) > 0 {
				t.Errorf("the run ended well, yet a fresh plan has %+v", fresh.Plan.Moves)
			}
		}
		m.check()
		m.seen["went wrong"] = slices.ContainsFunc(outcome.Attempts, func(a cycle.Attempt) bool { return a.Record.Result != move.Succeeded })
		return m.seen
	})
}
