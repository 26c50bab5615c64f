package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// inFocus reads load as Prometheus is read in a large cluster: that of all nodes first, and then that of some nodes' workloads.
type inFocus struct{ world *World }

func (s inFocus) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	readings, err := s.world.Readings(ctx, at, nodes, p)
	for _, load := range []*metrics.Load{readings.Short, readings.Long} {
		load.Workloads, load.WorkloadsOn = nil, []string{}
	}
	return readings, err
}

func (s inFocus) Workloads(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy, focus usage.Focus) (usage.Readings, error) {
	readings, err := s.world.Readings(ctx, at, nodes, p)
	for _, load := range []*metrics.Load{readings.Short, readings.Long} {
		load.WorkloadsOn = focus.Nodes
		load.Workloads = slices.DeleteFunc(load.Workloads, func(w metrics.WorkloadLoad) bool { return !slices.Contains(focus.Nodes, w.Node) })
		maps.DeleteFunc(load.Nodes, func(node string, _ metrics.NodeLoad) bool { return !slices.Contains(focus.Nodes, node) })
	}
	return readings, err
}

// overAHundredHosts has hot hosts that only a swap cools, and others whose many small VMs can simply leave.
func (d *dice) overAHundredHosts() Spec {
	spec := Spec{Metrics: Metrics{Lag: lasting(pick(d, 0, time.Minute))}}
	d.addPairsOfVMs(&spec, 1+d.IntN(6), 33, 38)
	// Idle VMs make a host's busy ones look small enough to move, until its workloads are read.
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
	// More hosts than are read may be hotter still, with nothing that may move.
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

func TestBalancingFromAPartOfTheWorkloads(t *testing.T) {
	onSeeds(t, 30, map[string]int{"SwapsBack completed": 20, "went wrong": 2}, func(t *testing.T, d *dice) map[string]bool {
		m := withMishaps(newPlay(t, d.overAHundredHosts(), policy.Default()), d, sometimes(d, 30, 25))
		m.cycle.Load = inFocus{m.World}
		outcome, err := m.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
		if !m.miscarried {
			m.must(err)
			fresh, err := m.cycle.Preview(t.Context(), cycle.Balance{})
			m.must(err)
			if !slices.ContainsFunc(m.hosts, func(h *host) bool { return fresh.State.Readings.Unread(h.Name) }) {
				t.Error("every host's workloads were read")
			}
			if len(fresh.Plan.Moves) > 0 {
				t.Errorf("the run ended well, yet a fresh plan has %+v", fresh.Plan.Moves)
			}
		}
		if m.percent == 0 {
			m.checkNoMoveIsOverlooked()
		}
		m.check()
		m.seen["went wrong"] = slices.ContainsFunc(outcome.Attempts, func(a cycle.Attempt) bool { return a.Record.Result != move.Succeeded })
		return m.seen
	})
}

// checkNoMoveIsOverlooked plans from the load of every workload.
func (p *play) checkNoMoveIsOverlooked() {
	p.cycle.Load = p.World
	whole, err := p.cycle.Preview(p.t.Context(), cycle.Balance{})
	p.must(err)
	if len(whole.Plan.Moves) > 0 {
		p.t.Errorf("after %d moves the run ended well, yet with all load read a plan has %+v", len(p.Moves()), whole.Plan.Moves)
	}
}
