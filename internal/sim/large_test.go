package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// fourHotOfTwenty has 4 hosts at 75-90% and 16 at 25-40%, with VMs whose use is unrelated to their memory.
func fourHotOfTwenty(d *dice, vmsPerHost int, weigh func() float64) Spec {
	const hostCores = 64
	spec := Spec{Hosts: []Host{{Name: "host", Count: 20, Cores: hostCores, MemoryGiB: 1024}}, Metrics: Metrics{Lag: lasting(time.Minute)}}
	for h := range 20 {
		load := d.between(0.25, 0.40)
		if h < 4 {
			load = d.between(0.75, 0.90)
		}
		weights, sum := make([]float64, vmsPerHost), 0.0
		for i := range weights {
			weights[i] = weigh()
			sum += weights[i]
		}
		for _, weight := range weights {
			spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{
				Name: fmt.Sprintf("vm-%d", len(spec.VMs)), Host: fmt.Sprintf("host-%d", h+1),
				Cores: 32, MemoryGiB: pick(d, 4.0, 8, 16, 32), Busy: hostCores * load * weight / sum,
			}})
		}
	}
	return spec
}

// trueThreshold is the default policy's, from the true load.
func (w *World) trueThreshold() float64 {
	var sum float64
	for _, h := range w.hosts {
		sum += h.cpu.at(w.now)
	}
	return sum/float64(len(w.hosts)) + policy.Default().Goals.Load.Thresholds.High
}

// fewestMoves is what it would take if each hot host shed its busiest workloads first, up to a size.
func (w *World) fewestMoves(largest float64) (moves int) {
	for _, h := range w.hosts {
		var shares []float64
		for _, wl := range w.workloads {
			if share := wl.busy.at(w.now) / h.Cores; wl.pod.host == h && share <= largest {
				shares = append(shares, share)
			}
		}
		slices.Sort(shares)
		for load := h.cpu.at(w.now); load > w.trueThreshold(); moves++ {
			load, shares = load-shares[len(shares)-1], shares[:len(shares)-1]
		}
	}
	return moves
}

func (p *play) checkCooled() {
	p.t.Helper()
	for _, h := range p.hosts {
		if load := h.cpu.at(p.now); load > p.trueThreshold()+rounding {
			p.t.Errorf("%s ends at %.3f, over the threshold of %.3f", h.Name, load, p.trueThreshold())
		}
	}
	for _, wl := range p.workloads {
		if len(wl.stays) > 2 {
			p.t.Errorf("%s moved %d times", wl.name, len(wl.stays)-1)
		}
	}
}

func TestTwentyHostsCoolInFewMoves(t *testing.T) {
	for _, tc := range []struct {
		name  string
		weigh func(*dice) float64
		// giants are VMs that would make even the coolest host hot, and so may not move.
		giants bool
	}{
		{name: "even use", weigh: (*dice).Float64},
		{name: "a few giants", weigh: (*dice).ExpFloat64, giants: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var moves, bound int
			for seed := range uint64(5) {
				d := newDice(seed)
				p := newPlay(t, fourHotOfTwenty(d, 10, func() float64 { return tc.weigh(d) }), policy.Default())
				largest := 1.0
				if tc.giants {
					largest = p.mostRoom()
				}
				bound += p.fewestMoves(largest)
				p.untilBalanced()
				p.checkPromises()
				p.checkCooled()
				moves += len(p.Moves())
			}
			t.Logf("%d moves against a lower bound of %d", moves, bound)
			if float64(moves) > 1.25*float64(bound) {
				t.Errorf("%d moves are over 1.25 times the lower bound of %d", moves, bound)
			}
		})
	}
}

// mostRoom is the load that the coolest host can take without becoming hot.
func (w *World) mostRoom() (room float64) {
	for _, h := range w.hosts {
		room = max(room, w.trueThreshold()-h.cpu.at(w.now))
	}
	return room
}

func TestDemoEndsBalanced(t *testing.T) {
	w, err := Demo()
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := w.Cycle(policy.Default()).Run(t.Context(), cycle.Options{UntilBalanced: true})
	if err != nil {
		t.Fatal(err)
	}
	p := &play{World: w, t: t}
	p.checkPromises()
	p.checkCooled()
	if len(outcome.First.Pools) != 3 {
		t.Errorf("the demo has %d pools, want 3", len(outcome.First.Pools))
	}
	for _, pool := range outcome.Last.Pools {
		for node, vms := range pool.Before {
			if vms > 1 {
				t.Errorf("%s ends with %d VMs on %s", pool.Name, vms, node)
			}
		}
	}
}

// dayOf400VMs gives each VM a new load every five minutes.
func dayOf400VMs() Spec {
	d := newDice(1)
	spec := fourHotOfTwenty(d, 20, d.ExpFloat64)
	for i := range spec.VMs {
		vm := &spec.VMs[i]
		for at := time.Duration(0); at < 24*time.Hour; at += 5 * time.Minute {
			vm.Steps = append(vm.Steps, Step{At: lasting(at), Busy: vm.Busy * d.between(0.5, 1.5)})
		}
	}
	return spec
}

func BenchmarkDayOf400VMs(b *testing.B) {
	spec, pol := dayOf400VMs(), policy.Default()
	day := func(b *testing.B, eachMinute func(*play) error) {
		for b.Loop() {
			p := newPlay(b, spec, pol)
			for p.Elapsed() < 24*time.Hour {
				p.must(eachMinute(p))
				p.sleep(time.Minute)
			}
		}
	}
	b.Run("world", func(b *testing.B) {
		day(b, func(p *play) error {
			objects, err := p.Objects(b.Context())
			if err == nil {
				_, err = p.Readings(b.Context(), p.Now(), objects.Nodes, pol)
			}
			return err
		})
	})
	b.Run("cycle", func(b *testing.B) {
		day(b, func(p *play) error {
			_, err := p.cycle.Once(b.Context(), cycle.Balance{})
			return err
		})
	})
}
