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

	cycle *Cycle
	nodes []string
	task  Task
}

// Evacuate is the task of emptying the nodes that it names.
type Evacuate []string

// Plan implements Task.
func (nodes Evacuate) Plan(c *usage.Cluster, p policy.Policy, _ func() bool) *plan.Plan {
	return plan.Drain(c, p, nodes)
}

// NewDrain returns the order to empty the nodes.
func NewDrain(c *Cycle, nodes []string) *Drain {
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	return &Drain{cycle: c, nodes: nodes, task: Evacuate(nodes)}
}

// Rehearse plans the whole evacuation, and writes nothing. The pass is nil if no
// plan was made. With a pass, an error says that the drain would be refused.
func (d *Drain) Rehearse(ctx context.Context) (*Pass, error) {
	pass, err := d.cycle.Preview(ctx, d.task)
	if err != nil {
		return nil, err
	}
	if unknown := slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return pass.State.Node(n) != nil }); len(unknown) > 0 {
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
		subject := b.Node
		if b.Name != "" {
			subject = fmt.Sprintf("%s/%s on %s", b.Namespace, b.Name, b.Node)
		}
		fmt.Fprintf(&list, "\n  %s: %s: %s", subject, b.Reason, b.Detail)
	}
	return list.String()
}

// Run cordons the nodes and empties them, after a rehearsal has found a way. It changes
// no taint, and the cordons stay however it ends. The outcome is nil only if no plan was made.
func (d *Drain) Run(ctx context.Context, rehearsal *Pass) (*Outcome, error) {
	if err := d.cordon(ctx, rehearsal.State); err != nil {
		return nil, err
	}
	r := newRun(d.cycle, &draining{Task: d.task, order: d}, Options{UntilBalanced: true, Timeout: d.Timeout})
	r.outcome.only, r.outcome.Cordoned = move.Drain, d.nodes
	err := r.toEnd(ctx)
	if err != nil {
		err = fmt.Errorf("%w\n%s; %s", err, r.outcome.describeInFlight(), stillCordoned(d.nodes))
	}
	if r.outcome.First == nil {
		return nil, err
	}
	r.outcome.Emptied = slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return len(occupants(r.outcome.lastSeen, n)) > 0 })
	return &r.outcome, errors.Join(err, r.outcome.err())
}

func (d *Drain) cordon(ctx context.Context, state *State) error {
	for i, node := range d.nodes {
		if state.Node(node).Cordoned {
			continue
		}
		if err := insist(ctx, d.cycle.Clock, func() error { return d.cycle.Cordoner.Cordon(ctx, node) }); err != nil {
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

// draining is the job of a drain.
type draining struct {
	Task
	order *Drain
	pace  pace
}

func (*draining) aim() string { return "the nodes were empty" }

func (d *draining) passed(r *run, pass *Pass) {
	bandwidth := r.cycle.Policy.Cost.Bandwidth
	d.pace.next(pass.State.Now, ExpectedTime(pass.Plan.FirstWave(), bandwidth))
	if left := len(occupants(pass.State.Cluster, d.order.nodes...)); left > 0 {
		r.cycle.Observers.tell(func(o Observer) { o.Draining(left, d.pace.scale(ExpectedTime(pass.Plan.Moves, bandwidth))) })
	}
}

func (d *draining) unfinished(r *run, pass *Pass) (why string, err error) {
	left := occupants(pass.State.Cluster, d.order.nodes...)
	// A migration may take hours, and whoever gives a time-out has said how long to wait.
	if d.order.Timeout > 0 || slices.ContainsFunc(left, occupant.migrating) {
		r.idleSince = r.cycle.Clock.Now()
	}
	if moves := pass.Plan.Moves; len(moves) > 0 {
		return fmt.Sprintf("%s/%s waits for a disruption budget, a replacement, room or a migration slot", moves[0].Namespace, moves[0].Name), nil
	}
	for _, o := range left {
		if !slices.ContainsFunc(pass.Plan.Blocked, o.is) {
			return o.String(), nil
		}
	}
	if len(left) > 0 && !d.order.Partial {
		return "", fmt.Errorf("the drain can no longer finish:%s", listBlockers(pass.Plan.Blocked))
	}
	return "", nil
}
