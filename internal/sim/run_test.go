package sim

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// denying skips every move of one VM, as an admission policy would make the mover do.
type denying struct {
	*World
	name  string
	tries int
}

func (d *denying) Start(ctx context.Context, m move.Move) (move.Record, error) {
	if m.Name != d.name {
		return d.World.Start(ctx, m)
	}
	d.tries++
	r := m.Record(d.Now())
	r.Ended, r.Result = r.Started, move.Skipped
	return r, nil
}

func TestAMoveThatIsAlwaysDeniedGivesWayToOthers(t *testing.T) {
	p := newPlay(t, Spec{
		Hosts: []Host{{Name: "hot"}, {Name: "cool", Count: 3, Busy: 20}},
		VMs: []VMs{
			{Workloads: Workloads{Name: "big", Host: "hot", Cores: 32, Busy: 15}},
			{Workloads: Workloads{Name: "small", Hosts: map[string]int{"hot": 4}, Cores: 8, Busy: 8}},
		},
	}, policy.Default())
	mover := &denying{World: p.World, name: "big"}
	p.cycle.Mover = mover
	_, err := p.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
	p.must(err)
	p.checkCooled()
	if mover.tries != 2 {
		t.Errorf("the denied VM was tried %d times, want 2", mover.tries)
	}
}

func TestARunGivesUpWhenEveryMigrationFails(t *testing.T) {
	p := newPlay(t, Spec{
		Hosts: []Host{{Name: "host", Count: 6}},
		VMs:   []VMs{{Workloads: Workloads{Name: "workers", Hosts: map[string]int{"host-1": 30, "host-2": 30}}, Pool: SpreadPool, Failures: 1000}},
	}, policy.Default())
	_, err := p.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
	if err == nil || !strings.Contains(err.Error(), "did not succeed") || len(p.Moves()) > 4 {
		t.Errorf("got %v after %d tries, want to give up after one wave of four", err, len(p.Moves()))
	}
	p.checkPromises()
}

func TestFailingMigrationsAreProbedOneAtATime(t *testing.T) {
	fixture.Slow(t)
	p := newPlay(t, Spec{
		Hosts: []Host{{Name: "host", Count: 6}},
		VMs:   []VMs{{Workloads: Workloads{Name: "workers", Hosts: map[string]int{"host-1": 6, "host-2": 6}}, Pool: SpreadPool, Failures: 1}},
	}, policy.Default())
	p.control(24*time.Hour, time.Minute)
	attempts := p.attempts()
	if probe := attempts[4]; probe.At-attempts[3].At < 10*time.Minute || attempts[5].At == probe.At {
		t.Errorf("want a pause of ten minutes after four failures, and then one try alone, got %v", attempts)
	}
	want{Spread: map[string][]int{"workers": {2, 2, 2, 2, 2, 2}}, Blocked: []wantBlocked{{Reason: move.MigrationsFailing}}}.check(p)
}

// The taints of a run must not hold back an eviction that the next run would make.
func TestASecondRunFindsNothingToDo(t *testing.T) {
	for seed := range fixture.Seeds(120) {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			d := newDice(seed)
			spec := Spec{Hosts: []Host{{Name: "host", Count: 5}}}
			somewhere := func() string { return fmt.Sprintf("host-%d", 1+d.IntN(1+d.IntN(5))) }
			for i := range 12 {
				spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{Name: fmt.Sprint("vm-", i), Host: somewhere(), Cores: 16, Busy: d.between(1, 10)}})
			}
			for i := range 3 {
				spec.Pods = append(spec.Pods, Pods{Workloads: Workloads{Name: fmt.Sprint("app", i), Hosts: map[string]int{somewhere(): 3}, Busy: d.between(0.2, 2)}})
			}
			p := newPlay(t, spec, policy.Default())
			p.untilBalanced()
			p.checkPromises()
		})
	}
}

// Nobody has followed the first eviction, so the history still has it under way.
func TestAPreviewIsTheRunAfterOneThatDidNotWait(t *testing.T) {
	p := playOf(t, "hosts: [{name: host, count: 3}]\npods: [{name: web, hosts: {host-1: 3}}]")
	_, err := p.cycle.Run(t.Context(), cycle.Options{})
	p.must(err)
	if moves := p.Moves(); len(moves) != 1 || moves[0].Action != move.Evict {
		t.Fatalf("the first run started %v, want one eviction", moves)
	}
	p.sleep(2 * time.Minute)

	process := func() *cycle.Cycle {
		c := p.Cycle(p.cycle.Policy)
		c.History = p.cycle.History
		return c
	}
	preview, err := process().Preview(t.Context(), cycle.Balance{})
	p.must(err)
	_, err = process().Run(t.Context(), cycle.Options{Wait: true})
	p.must(err)
	previewed, started := preview.Plan.FirstWave(), p.Moves()[1:]
	if len(previewed) != 1 || len(started) != 1 || started[0].Move != previewed[0] {
		t.Errorf("previewed %+v, and started %+v; want the same one eviction", previewed, started)
	}
	p.checkPromises()
}
