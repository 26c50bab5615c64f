package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// drivers are the ways in which plans are carried out.
var drivers = map[string]func(*mishaps) error{
	"controller": (*mishaps).control,
	"until balanced": func(m *mishaps) error {
		_, err := m.cycle.Run(m.t.Context(), cycle.Options{UntilBalanced: true})
		return err
	},
	"one wave": func(m *mishaps) error {
		_, err := m.cycle.Run(m.t.Context(), cycle.Options{Wait: true})
		return err
	},
	"approved":              func(m *mishaps) error { return m.approve(func(*plan.Plan) {}) },
	"approved, without ids": func(m *mishaps) error { return m.approve(withoutStepIDs) },
}

func TestAStepIsSafeWhicheverPartGoesWrong(t *testing.T) {
	floors := map[string]int{}
	for _, kind := range []move.Role{move.SwapsBack, move.MakesRoom} {
		floors[fmt.Sprint(kind, " completed")] = 20
		for _, part := range []string{"first", "second"} {
			floors[fmt.Sprint(kind, " ", part, " not started")], floors[fmt.Sprint(kind, " ", part, " failed")] = 4, 4
		}
	}
	for name, drive := range drivers {
		t.Run(name, func(t *testing.T) {
			onSeeds(t, 150, floors, func(t *testing.T, d *dice) map[string]bool {
				spec := pick(d, (*dice).clusterThatNeedsSwaps, (*dice).clusterThatNeedsRoom)(d)
				m := withMishaps(newPlay(t, spec, policy.Default()), d, 35)
				defer m.describeOnFailure(spec)
				if err := drive(m); err != nil && !m.failed {
					t.Errorf("no move failed, yet: %v", err)
				}
				m.check()
				return m.seen
			})
		})
	}
}

// clusterThatNeedsSwaps has hot hosts whose VMs would each make any other host hot. Some would take it past a ceiling.
func (d *dice) clusterThatNeedsSwaps() Spec {
	spec := Spec{
		KubeVirt: KubeVirt{PerCluster: sometimes[uint32](d, 30, 1, 2)},
		Metrics:  Metrics{Lag: lasting(pick(d, 0, 30*time.Second, time.Minute))},
	}
	hot := 1 + d.IntN(2)
	d.addPairsOfVMs(&spec, hot, 33, 42)
	d.addPairsOfVMs(&spec, 2*hot+d.IntN(3), 17, 28)
	return spec
}

// addPairsOfVMs adds hosts with two VMs each, which keep between so many cores busy.
func (d *dice) addPairsOfVMs(spec *Spec, hosts int, least, most float64) {
	for range hosts {
		host := fmt.Sprint("host-", len(spec.Hosts)+1)
		spec.Hosts = append(spec.Hosts, Host{Name: host, MemoryGiB: pick(d, 64.0, 128, 128)})
		for range 2 {
			memory := pick(d, 8.0, 16, 20)
			spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{
				Name: fmt.Sprint("vm-", len(spec.VMs)+1), Host: host,
				Cores: 48, Busy: d.between(least, most), MemoryGiB: memory, UsedGiB: memory * d.between(0.7, 1),
			}})
		}
	}
}

// clusterThatNeedsRoom has a node pool that can spread only to hosts which are short of memory or near the CPU ceiling.
func (d *dice) clusterThatNeedsRoom() Spec {
	spec := Spec{Hosts: []Host{{Name: "piled", MemoryGiB: 128, Busy: 40}}, Metrics: Metrics{Lag: lasting(pick(d, 0, time.Minute))}}
	pool := VMs{Pool: pick(d, SpreadPool, AntiAffinityPool), Workloads: Workloads{
		Name: "workers", Hosts: map[string]int{"piled": 2 + d.IntN(2)}, Cores: 16, Busy: d.between(6, 10), MemoryGiB: 16,
	}}
	for i := range 1 + d.IntN(2) {
		name := fmt.Sprint("roomy-", i+1)
		spec.Hosts, pool.Hosts[name] = append(spec.Hosts, Host{Name: name, Busy: d.between(10, 30)}), 1
	}
	for i := range 1 + d.IntN(3) {
		host := Host{Name: fmt.Sprint("full-", i+1), MemoryGiB: 32}
		filler := Workloads{Name: fmt.Sprint("filler-", i+1), Host: host.Name, Cores: 16, Busy: d.between(1, 8), MemoryGiB: pick(d, 18.0, 24)}
		if d.chance(30) {
			host.Cores, host.MemoryGiB, filler.Busy = 16, 128, d.between(7, 9)
		}
		spec.Hosts, spec.VMs = append(spec.Hosts, host), append(spec.VMs, VMs{Workloads: filler})
	}
	spec.VMs = append(spec.VMs, pool)
	return spec
}

// mishaps is a mover under which the parts of steps go wrong at random.
type mishaps struct {
	*play
	dice    *dice
	percent int
	// approved is set where the first plan's steps are the only ones.
	approved bool
	failed   bool
	seen     map[string]bool
}

func withMishaps(p *play, d *dice, percent int) *mishaps {
	m := &mishaps{play: p, dice: d, percent: percent, seen: map[string]bool{}}
	p.cycle.Mover = m
	return m
}

// stepOf returns the step of two that the move was planned as a part of.
func (m *mishaps) stepOf(part move.Move) (move.Step, bool) {
	for _, made := range m.plans {
		for _, step := range made.Steps {
			holds := slices.ContainsFunc(step.Moves, func(other move.Move) bool { return other.Name == part.Name })
			if len(step.Moves) == 2 && holds && (m.approved || step.ID == part.Step) {
				return step, true
			}
		}
	}
	return move.Step{}, false
}

func (m *mishaps) Start(ctx context.Context, part move.Move) (move.Record, error) {
	step, paired := m.stepOf(part)
	if !paired {
		return m.World.Start(ctx, part)
	}
	first := step.Moves[0]
	kind, which := cmp.Or(first.Role, step.Moves[1].Role), "first"
	if part.Name != first.Name {
		which = "second"
		if !slices.ContainsFunc(m.virt.migrated, func(done Migrated) bool { return done.VM.Name == first.Name && done.From == first.From }) {
			m.t.Errorf("at %s %s starts, though %s has not left %s", m.Elapsed(), part.Name, first.Name, first.From)
		}
	}
	switch mishap := sometimes(m.dice, m.percent, "skipped", "rejected", "failed", "failed"); mishap {
	case "skipped":
		m.seen[fmt.Sprint(kind, " ", which, " not started")] = true
		return m.ended(part.Record(m.Now()), move.Skipped, "an admission policy denies it"), nil
	case "rejected":
		m.seen[fmt.Sprint(kind, " ", which, " not started")], m.failed = true, true
		return move.Record{}, errors.New("a webhook rejects it")
	case "failed":
		m.seen[fmt.Sprint(kind, " ", which, " failed")], m.failed = true, true
		wl := m.workload(part.Namespace, part.Name)
		wl.failures = wl.vm.Failures - 1
	default:
		if which == "second" {
			m.seen[fmt.Sprint(kind, " completed")] = true
		}
	}
	return m.World.Start(ctx, part)
}

// control holds a preview against the moves that reached the mover, since not all of them reach the world.
func (m *mishaps) control() error {
	m.cycle.KeepTaints = true
	for every := pick(m.dice, 20*time.Second, time.Minute, 3*time.Minute); m.Elapsed() < 20*time.Minute; m.sleep(every) {
		preview, err := m.cycle.Preview(m.t.Context(), cycle.Balance{})
		m.must(err)
		pass, err := m.cycle.Once(m.t.Context(), cycle.Balance{})
		m.must(err)
		if !slices.EqualFunc(pass.Attempts, preview.Plan.FirstWave(), func(a cycle.Attempt, previewed move.Move) bool { return a.Move == previewed }) {
			m.breach(PreviewIsAction, "previewed %v, then tried %v", preview.Plan.FirstWave(), pass.Attempts)
		}
	}
	return m.cycle.ClearTaints(m.t.Context())
}

// approve carries out a preview's moves by way of a plan file.
func (m *mishaps) approve(edit func(*plan.Plan)) error {
	preview, err := m.cycle.Preview(m.t.Context(), cycle.Balance{})
	m.must(err)
	saved := *preview.Plan
	edit(&saved)
	data, err := json.Marshal(saved)
	m.must(err)
	moves, err := plan.ReadMoves("plan.json", data)
	m.must(err)
	m.approved = true
	_, err = (&cycle.Approval{Moves: moves}).Run(m.t.Context(), m.cycle, 0)
	return err
}

// withoutStepIDs makes a plan like those of the first release, in which a step's moves are in a row.
func withoutStepIDs(made *plan.Plan) {
	made.Moves = []move.Move{}
	for _, step := range made.Steps {
		for _, m := range step.Moves {
			m.Step, m.Role = "", ""
			made.Moves = append(made.Moves, m)
		}
	}
}

// check also holds each host's true use against the ceilings. Loads are steady, so only a move raises it.
func (m *mishaps) check() {
	m.sleep(5 * time.Minute)
	m.checkPromises()
	ceilings := m.cycle.Policy.Ceilings
	for _, h := range m.hosts {
		under := func(resource string, use series, ceiling float64) {
			for i := 1; i < len(use); i++ {
				if use[i].value > max(use[i-1].value, ceiling)+rounding {
					m.t.Errorf("at %s %s use on %s rises to %.0f%%", use[i].at, resource, h.Name, 100*use[i].value)
				}
			}
		}
		under("CPU", h.demand, ceilings.CPU)
		under("memory", h.memory, ceilings.Memory)
	}
}
