package sim

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Promise is something that the product must never fail to do.
type Promise string

// The eight promises, and the opt-outs and budgets that bind every goal.
const (
	NoVMStops        Promise = "no VM is ever stopped"
	EveryMoveFits    Promise = "every move fits"
	Converges        Promise = "it converges"
	UnknownIsNotIdle Promise = "unknown is not idle"
	PreviewIsAction  Promise = "the preview is the action"
	Yields           Promise = "it yields"
	LeavesNothing    Promise = "it leaves nothing behind"
	GivesReasons     Promise = "everything has a reason"
	LeavesAlone      Promise = "what must stay, stays"
	KeepsBudgets     Promise = "disruption budgets hold"
	KeepsRules       Promise = "workload rules, approvals and pauses hold"
)

// Breach is one broken promise.
type Breach struct {
	Promise Promise
	At      time.Duration
	Detail  string
}

func (b Breach) String() string { return fmt.Sprintf("at %s, %q: %s", b.At, b.Promise, b.Detail) }

// Started is a move that the world began.
type Started struct {
	move.Move
	// Group is the name under which the workload was described, which outlasts evictions.
	Group string
	At    time.Duration
}

// watch is the record of a run: what the product did, and which promises it broke.
type watch struct {
	clock *clock

	policy   policy.Policy
	breaches []Breach
	started  []Started
	writes   int
	// approved are the moves that a person has agreed to.
	approved []move.Move
}

// Breaches returns the promises broken so far.
func (w *World) Breaches() []Breach { return w.watch.breaches }

// Moves returns the moves begun so far, oldest first.
func (w *World) Moves() []Started { return w.watch.started }

func (w *watch) breach(p Promise, format string, args ...any) {
	w.breaches = append(w.breaches, Breach{p, w.clock.now, fmt.Sprintf(format, args...)})
}

func (w *World) breach(p Promise, format string, args ...any) { w.watch.breach(p, format, args...) }

// Cycle returns the real cycle, wired to this world, which from now on judges moves and plans under the policy.
func (w *World) Cycle(p policy.Policy) *cycle.Cycle {
	w.watch.policy = p
	ends := cycle.World{Cluster: w, Mover: w, Tainter: w, Nodes: w, Clock: w}
	if !w.metrics.Absent {
		ends.Load = w
	}
	c := cycle.New(ends, p)
	c.Observers = cycle.Observers{planJudge{judge: w.judge}}
	return c
}

// planJudge shows the judge every plan.
type planJudge struct {
	cycle.NopObserver
	judge *judge
}

func (j planJudge) Planned(p *plan.Plan) { j.judge.checkPlan(p) }

// Rehearsed previews a cycle and then carries it out, and records a breach if
// the preview writes or the two differ.
func (w *World) Rehearsed(ctx context.Context, c *cycle.Cycle, task cycle.Task) (*cycle.Pass, error) {
	writes, moves := w.watch.writes, len(w.watch.started)
	preview, err := c.Preview(ctx, task)
	if err != nil {
		return nil, err
	}
	if w.watch.writes != writes {
		w.breach(PreviewIsAction, "a preview wrote to the cluster")
	}
	pass, err := c.Once(ctx, task)
	if err != nil {
		return nil, err
	}
	asPreviewed := slices.EqualFunc(w.watch.started[moves:], preview.Plan.FirstWave(), func(s Started, m move.Move) bool { return s.Move == m })
	if !asPreviewed || !reflect.DeepEqual(preview.Plan, pass.Plan) {
		w.breach(PreviewIsAction, "previewed %v, then planned %v and started %v", preview.Plan.Moves, pass.Plan.Moves, w.watch.started[moves:])
	}
	return pass, nil
}

// Audit records what a run that has ended left behind.
func (w *World) Audit() {
	for _, h := range w.hosts {
		if keys := h.ourTaints(); len(keys) > 0 {
			w.breach(LeavesNothing, "%s still has the taints %v", h.Name, keys)
		}
	}
	for _, m := range w.migrations {
		if m.ours && !m.IsFinal() && (m.target == nil || m.target.host == nil) {
			w.breach(LeavesNothing, "the migration %s/%s is still %s", m.Namespace, m.Name, m.Status.Phase)
		}
	}
}
