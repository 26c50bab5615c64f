package cycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// ErrUnknownNode is a drain of a node that the cluster does not have.
var ErrUnknownNode = errors.New("no such node")

// Drain is a person's order to empty nodes. Make it with NewDrain.
type Drain struct {
	// Partial moves what can leave, although something cannot.
	Partial bool
	// Timeout bounds the run. Zero is no limit, as long as something moves.
	Timeout time.Duration

	cycle   *Cycle
	nodes   []string
	planner func(*usage.Cluster, policy.Policy, []string) *plan.Plan
	// seen is the cluster as the latest plan found it.
	seen *usage.Cluster
}

// NewDrain takes the cycle over, for emptying the nodes.
func NewDrain(c *Cycle, nodes []string) *Drain {
	d := &Drain{cycle: c, nodes: slices.Compact(slices.Sorted(slices.Values(nodes))), planner: plan.Drain}
	c.Planner = d.plan
	return d
}

func (d *Drain) plan(in usage.Input, p policy.Policy) *plan.Plan {
	d.seen = usage.Build(in)
	// An autoscaler may remove a node as soon as it is empty.
	return d.planner(d.seen, p, slices.DeleteFunc(slices.Clone(d.nodes), d.gone))
}

func (d *Drain) gone(node string) bool { return d.seen.Node(node) == nil }

// Rehearse plans the whole evacuation, and writes nothing. The pass is nil if no
// plan was made. With a pass, an error says that the drain would be refused.
func (d *Drain) Rehearse(ctx context.Context) (*Pass, error) {
	pass, err := d.cycle.Preview(ctx)
	if err != nil {
		return nil, err
	}
	if unknown := slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return !d.gone(n) }); len(unknown) > 0 {
		return nil, fmt.Errorf("%w: %q; 'kubectl get nodes' lists the names", ErrUnknownNode, unknown)
	}
	if blocked := pass.Plan.Blocked; len(blocked) > 0 && !d.Partial {
		return pass, fmt.Errorf("the drain cannot finish, so nothing was changed; clear the blockers, or move the rest with --partial:%s", listBlockers(blocked))
	}
	return pass, nil
}

func listBlockers(blocked []move.Blocked) string {
	var list strings.Builder
	for _, b := range blocked {
		fmt.Fprintf(&list, "\n  %s: %s: %s", subjectOf(b), b.Reason, b.Detail)
	}
	return list.String()
}

func subjectOf(b move.Blocked) string {
	if b.Name == "" {
		return b.Node
	}
	return fmt.Sprintf("%s/%s on %s", b.Namespace, b.Name, b.Node)
}

// Run cordons the nodes and empties them, after Rehearse has found a way. It changes
// no taint, and the cordons stay however it ends. The outcome is nil only if no plan was made.
func (d *Drain) Run(ctx context.Context) (*Outcome, error) {
	if err := d.cordon(ctx); err != nil {
		return nil, err
	}
	r := &drainRun{Drain: d, run: d.cycle.newRun(Options{UntilBalanced: true, Timeout: d.Timeout})}
	r.outcome.only, r.outcome.Cordoned, r.aim = move.Drain, d.nodes, "the nodes were empty"
	err := r.waves(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		err = fmt.Errorf("%w\n%s; %s", err, r.outcome.describeInFlight(), stillCordoned(d.nodes))
	}
	if r.outcome.First == nil {
		return nil, err
	}
	r.outcome.Emptied = slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return len(occupants(d.seen, n)) > 0 })
	return &r.outcome, errors.Join(err, r.outcome.err())
}

func (d *Drain) cordon(ctx context.Context) error {
	for i, node := range d.nodes {
		if d.seen.Node(node).Cordoned {
			continue
		}
		if err := d.cycle.Cordoner.Cordon(ctx, node); err != nil {
			if i > 0 {
				err = fmt.Errorf("%w; %s", err, stillCordoned(d.nodes[:i]))
			}
			return fmt.Errorf("nothing was moved: cordon %s: %w", node, err)
		}
	}
	return nil
}

func stillCordoned(nodes []string) string {
	return fmt.Sprintf("run the drain again to go on, or 'kubectl uncordon %s' to call it off", strings.Join(nodes, " "))
}

type drainRun struct {
	*Drain
	*run
	pace pace
}

func (r *drainRun) waves(ctx context.Context) error {
	for {
		began := r.Clock.Now()
		pass, err := r.Once(ctx)
		if pass == nil {
			return err
		}
		started := r.outcome.add(pass)
		if err != nil {
			return err
		}
		left := occupants(r.seen, r.nodes...)
		r.showProgress(pass.Plan, len(left))
		switch why := r.delay(pass, left); {
		case started > 0 || len(r.outcome.inFlight()) > 0:
			err = r.finishWave(ctx, pass, began)
		case why != "":
			err = r.waitOut(ctx, pass, why)
		case len(left) > 0 && !r.Partial:
			return fmt.Errorf("the drain can no longer finish:%s", listBlockers(pass.Plan.Blocked))
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *drainRun) finishWave(ctx context.Context, pass *Pass, began time.Time) error {
	if err := r.awaitMoves(ctx); err != nil {
		return err
	}
	if wave := pass.Plan.FirstWave(); len(wave) > 0 {
		r.pace.expected += expectedTime(wave, r.Policy.Cost.Bandwidth)
		r.pace.taken += r.Clock.Now().Sub(began)
	}
	r.progressed()
	// A wave that took the last workload off is no time-out, so the next cycle has to look.
	if len(pass.Plan.Moves) == len(pass.Attempts) {
		return r.checkFruit(len(pass.Attempts))
	}
	return errors.Join(r.checkFruit(len(pass.Attempts)), r.checkTimeout(r.aim))
}

// delay says what a cycle that started nothing has to wait for, or returns "" if only blockers are left.
func (r *drainRun) delay(pass *Pass, left []occupant) string {
	// A migration may take hours, and whoever gives a time-out has said how long to wait.
	if r.Timeout > 0 || slices.ContainsFunc(left, occupant.migrating) {
		r.idleSince = r.Clock.Now()
	}
	if len(pass.Attempts) > 0 {
		return r.holdUp(pass)
	}
	if moves := pass.Plan.Moves; len(moves) > 0 {
		return fmt.Sprintf("%s/%s waits for a disruption budget, a replacement, room or a migration slot", moves[0].Namespace, moves[0].Name)
	}
	for _, o := range left {
		if !slices.ContainsFunc(pass.Plan.Blocked, o.is) {
			return o.String()
		}
	}
	return ""
}

func (r *drainRun) showProgress(p *plan.Plan, left int) {
	if observer, ok := r.Observer.(DrainObserver); ok && left > 0 {
		observer.Draining(left, r.pace.scale(expectedTime(p.Moves, r.Policy.Cost.Bandwidth)))
	}
}
