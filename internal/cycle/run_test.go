package cycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func TestRun(t *testing.T) {
	two := []move.Move{migration("a"), eviction("b")}
	fails := func(call string) map[string]error { return map[string]error{call: errors.New(call + " broke")} }
	wait, balance := Options{Wait: true}, Options{UntilBalanced: true}
	for name, c := range map[string]struct {
		world                 fake
		setUp                 func(*Cycle)
		options               Options
		writes, attempts, err string
		remaining             int
	}{
		"nothing to do sets no taint": {options: balance, writes: "clear"},
		"one wave": {
			world: fake{moves: two}, options: wait,
			writes: "taint hot, start a, clear", attempts: "1 a Succeeded", remaining: 1,
		},
		"without waiting": {world: fake{moves: two}, writes: "taint hot, start a, clear", attempts: "1 a", remaining: 1},
		"until balanced": {
			world: fake{moves: two, duration: time.Minute}, options: balance,
			writes: "taint hot, start a, taint hot, start b, clear", attempts: "1 a Succeeded, 2 b Succeeded",
		},
		"kept taints are set though nothing moves": {
			setUp: func(c *Cycle) { c.KeepTaints = true }, options: wait, writes: "taint hot",
		},
		"another's taints are left alone": {
			world: fake{moves: two}, setUp: func(c *Cycle) { c.TaintsTaken = "an operator" }, options: balance,
			writes: "start a, start b", attempts: "1 a Succeeded, 2 b Succeeded",
		},
		"no eviction without its taints": {
			world: fake{moves: two[1:], failing: fails("taint")}, options: wait,
			writes: "clear", attempts: "1 b Skipped", err: "set soft taints: 1 of 1 nodes failed",
		},
		"a pinned migration needs no taints": {
			world: fake{moves: two[:1], failing: fails("taint")}, options: wait,
			writes: "start a, clear", attempts: "1 a Succeeded", err: "taint broke",
		},
		"a failed move fails the run, after the rest": {
			world: fake{moves: two, results: map[string]move.Result{"a": move.Unschedulable}}, options: balance,
			writes: "taint hot, start a, taint hot, start b, clear", attempts: "1 a Unschedulable, 2 b Succeeded",
			err: "1 of 2 moves did not succeed; the first was ns/a, Unschedulable",
		},
		"a skipped move is tried again, and is no wave": {
			world: fake{moves: two[1:], results: map[string]move.Result{"b": move.Skipped}}, options: balance,
			writes: "taint hot, taint hot, start b, clear", attempts: "1 b Skipped, 1 b Succeeded",
		},
		"rejected waves end the run": {
			world:   fake{moves: []move.Move{migration("a"), migration("b"), migration("c"), migration("d")}, failing: fails("start")},
			options: balance, writes: "taint hot, taint hot, taint hot, clear", attempts: "1 a Failed, 1 b Failed, 1 c Failed",
			err: "gave up after 3 waves that were all rejected", remaining: 1,
		},
		"a named load source fails after the other goals": {
			world: fake{moves: two, failing: fails("load")}, setUp: func(c *Cycle) { c.LoadRequired = true }, options: balance,
			writes: "start a, start b, clear", attempts: "1 a Succeeded, 2 b Succeeded", err: "load broke",
		},
		"a load source that was only found may fail": {world: fake{failing: fails("load")}, options: balance, writes: "clear"},
		"it waits for a slot": {
			world: fake{moves: two[:1], slotsFreeAt: time.Minute}, options: balance,
			writes: "taint hot, start a, clear", attempts: "1 a Succeeded",
		},
		"it does not wait for a slot for ever": {
			world: fake{moves: two[:1], slotsFreeAt: time.Hour}, options: balance,
			writes: "clear", err: "gave up after 10m0s without a move: moves remain", remaining: 1,
		},
		"the timeout names what goes on": {
			world: fake{moves: two, duration: time.Hour}, options: Options{UntilBalanced: true, Timeout: time.Minute},
			writes: "taint hot, start a, clear", attempts: "1 a", remaining: 1,
			err: "--timeout of 1m0s passed before the moves had ended; still in flight: ns/a (hot to cool)",
		},
		"moves out of sight": {
			world: fake{moves: two[:1], failing: fails("follow")}, options: wait,
			writes: "taint hot, start a, clear", attempts: "1 a", err: "lost sight of the moves for 2m0s",
		},
		"a wave that the last look holds back is planned again": {
			world: fake{moves: two[:1], postpones: 2}, options: wait,
			writes: "taint hot, taint hot, taint hot, start a, clear", attempts: "1 a Succeeded",
		},
		"it outlasts a restart of the API server": {
			world: fake{moves: two, outage: time.Minute}, options: balance,
			writes: "taint hot, start a, taint hot, start b, clear", attempts: "1 a Succeeded, 2 b Succeeded",
		},
		"but not an outage": {
			world: fake{moves: two, outage: time.Hour}, options: balance,
			writes: "taint hot, start a, clear", attempts: "1 a Succeeded", err: "restarting", remaining: 1,
		},
		"a last wave that ends at the timeout is in time": {
			world: fake{moves: two[:1], duration: time.Minute}, options: Options{UntilBalanced: true, Timeout: time.Minute},
			writes: "taint hot, start a, clear", attempts: "1 a Succeeded",
		},
		"no wave starts after the timeout": {
			world: fake{moves: two, duration: time.Minute}, options: Options{UntilBalanced: true, Timeout: time.Minute},
			writes: "taint hot, start a, clear", attempts: "1 a Succeeded", err: "passed before the cluster was balanced", remaining: 1,
		},
		"taints that will not come off": {world: fake{failing: fails("clear")}, err: "take the soft taints off"},
	} {
		t.Run(name, func(t *testing.T) {
			cycle := c.world.cycle()
			if c.setUp != nil {
				c.setUp(cycle)
			}
			outcome, err := c.world.run(t.Context(), cycle, c.options)
			wantError(t, err, c.err)
			same(t, "writes", c.writes, strings.Join(c.world.writes, ", "))
			same(t, "attempts", c.attempts, strings.Join(attempts(outcome), ", "))
			same(t, "remaining moves", c.remaining, len(outcome.Remaining))
		})
	}
}

func TestAnInterruptStartsNothingNewAndClearsTheTaints(t *testing.T) {
	for at, want := range map[string]struct{ writes, err string }{
		"taint hot": {"taint hot, clear", "interrupted; nothing is in flight"},
		"start a":   {"taint hot, start a, clear", "interrupted; still in flight: ns/a (hot to cool)"},
	} {
		t.Run(at, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			world := fake{moves: []move.Move{migration("a"), migration("b")}, onWrite: func(write string) {
				if write == at {
					interrupt()
				}
			}}
			_, err := world.run(ctx, world.cycle(), Options{UntilBalanced: true})
			wantError(t, err, want.err)
			same(t, "writes", want.writes, strings.Join(world.writes, ", "))
		})
	}
}

func TestItWaitsOnlyForItsOwnMovesToSettle(t *testing.T) {
	for node, waits := range map[string]bool{"hot": true, "elsewhere": false} {
		world := fake{moves: []move.Move{migration("a")}, blocked: []move.Blocked{{Node: node, Reason: move.Settling}}}
		_, err := world.run(t.Context(), world.cycle(), Options{UntilBalanced: true})
		wantError(t, err, "")
		same(t, "waited for "+node, waits, world.elapsed >= time.Minute)
	}
}

func TestAnUnreadableClusterIsNotWrittenTo(t *testing.T) {
	world := fake{failing: map[string]error{"list": errors.New("forbidden")}}
	outcome, err := world.run(t.Context(), world.cycle(), Options{Wait: true})
	wantError(t, err, "forbidden")
	if outcome != nil || len(world.writes) > 0 {
		t.Errorf("got the outcome %v and the writes %v, want neither", outcome, world.writes)
	}
}

func TestAPreviewWritesNothing(t *testing.T) {
	world := fake{moves: []move.Move{migration("a")}, objects: withMigrations(ourMigration("old", "Pending"))}
	c := world.cycle()
	c.Mover, c.Tainter = nil, nil
	c.Warnings = func() []string { return []string{"mind the gap"} }
	pass, err := c.Preview(t.Context(), &world)
	wantError(t, err, "")
	same(t, "moves", 1, len(pass.Plan.Moves))
	same(t, "warnings", true, slices.Contains(pass.Plan.Warnings, "mind the gap"))
	same(t, "the past that the planner saw", 1, len(world.inputs[0].History))
	same(t, "saved history", 0, len(c.History.(*memory).records))
}
