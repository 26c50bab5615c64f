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
	// Patience is how long it goes on while nothing moves, if there is no Timeout. Zero is the usual.
	Patience time.Duration
	// Later names the nodes that will be emptied after these.
	Later []string

	cycle *Cycle
	nodes []string
	// plan is a field for the tests, whose plans have no cluster behind them.
	plan func(c *usage.Cluster, p policy.Policy, nodes []string, later ...string) *plan.Plan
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
	return &Drain{cycle: c, nodes: nodes, plan: plan.Drain}
}

// Rehearse plans the whole evacuation, and writes nothing. The pass is nil if no
// plan was made. With a pass, an error says that the drain would be refused.
func (d *Drain) Rehearse(ctx context.Context) (*Pass, error) {
	pass, err := d.cycle.Preview(ctx, &draining{order: d})
	if err != nil {
		return nil, err
	}
	if unknown := slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return pass.State.Node(n) != nil }); len(unknown) > 0 {
		return nil, fmt.Errorf("%w: %q; 'kubectl get nodes' lists the names", ErrUnknownNode, unknown)
	}
	unsafe := slices.DeleteFunc(slices.Clone(pass.Plan.Blocked), func(b move.Blocked) bool { return b.Reason != move.UnsafeEvacuation })
	if len(unsafe) > 0 {
		return pass, fmt.Errorf("the cordon would put guests at risk, so nothing was changed:%s", ListBlockers(unsafe))
	}
	if blocked := pass.Plan.Blocked; len(blocked) > 0 && !d.Partial {
		return pass, fmt.Errorf("the drain cannot finish, so nothing was changed; clear the blockers, or move the rest with --partial:%s", ListBlockers(blocked))
	}
	return pass, nil
}

// ListBlockers gives each a line of its own, to follow a colon.
func ListBlockers(blocked []move.Blocked) string {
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
	outcome, stopped, err := d.empty(ctx)
	if stopped && outcome != nil {
		err = fmt.Errorf("%w; %s", err, stillCordoned(outcome.Cordoned))
	} else if stopped {
		err = fmt.Errorf("%w; %s", err, stillCordoned(d.nodes))
	}
	return outcome, err
}

// Empty is Run for nodes that the caller has cordoned.
func (d *Drain) Empty(ctx context.Context) (*Outcome, error) {
	outcome, _, err := d.empty(ctx)
	return outcome, err
}

// empty reports whether its error has stopped the drain. That of a move which failed need not have.
func (d *Drain) empty(ctx context.Context) (outcome *Outcome, stopped bool, err error) {
	r := newRun(d.cycle, &draining{order: d, cordoned: true}, Options{UntilBalanced: true, Timeout: d.Timeout, Patience: d.Patience})
	r.outcome.only, r.outcome.Cordoned = move.Drain, d.nodes
	err = r.toEnd(ctx)
	if seen := r.outcome.lastSeen; seen != nil {
		r.outcome.Cordoned = slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return seen.Node(n) == nil || uncordoned(seen, n) })
		for _, n := range d.nodes {
			if uncordoned(seen, n) {
				r.outcome.Warn(n + " is not cordoned any more, so workloads may be placed on it")
			}
		}
	}
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, r.outcome.describeInFlight())
	}
	if r.outcome.First == nil {
		return nil, true, err
	}
	r.outcome.Emptied = slices.DeleteFunc(slices.Clone(d.nodes), func(n string) bool { return len(occupants(r.outcome.lastSeen, n)) > 0 })
	return &r.outcome, err != nil, errors.Join(r.outcome.err(), err)
}

func (d *Drain) cordon(ctx context.Context, state *State) error {
	for i, node := range d.nodes {
		if state.Node(node).Cordoned {
			continue
		}
		if err := d.cycle.EditNode(ctx, node, NodeEdit{Unschedulable: new(true)}); err != nil {
			if i > 0 {
				err = fmt.Errorf("%w; %s", err, stillCordoned(d.nodes[:i]))
			}
			return fmt.Errorf("nothing was moved: cordon %s: %w", node, err)
		}
	}
	return nil
}

// EditNode outlasts a short outage of the API server.
func (c *Cycle) EditNode(ctx context.Context, node string, edit NodeEdit) error {
	return insist(ctx, c.Clock, func() error { return c.Nodes.Edit(ctx, node, edit) })
}

func uncordoned(c *usage.Cluster, node string) bool {
	return c.Node(node) != nil && !c.Node(node).Cordoned
}

func stillCordoned(nodes []string) string {
	if len(nodes) == 0 {
		return "run the drain again to go on"
	}
	return fmt.Sprintf("run the drain again to go on, or 'kubectl uncordon %s' to call it off", strings.Join(nodes, " "))
}

// draining is the job of a drain.
type draining struct {
	order *Drain
	// cordoned is set once the nodes have been. Whoever uncordons one then calls its drain off.
	cordoned bool
	pace     pace
}

func (d *draining) nodes(c *usage.Cluster) []string {
	return slices.DeleteFunc(slices.Clone(d.order.nodes), func(n string) bool { return d.cordoned && uncordoned(c, n) })
}

// Plan implements Task.
func (d *draining) Plan(c *usage.Cluster, p policy.Policy, _ func() bool) *plan.Plan {
	// A node whose drain is called off is no place to send the others' workloads unasked, but a last resort.
	return d.order.plan(c, p, d.nodes(c), slices.Concat(d.order.Later, d.order.nodes)...)
}

func (*draining) aim() string { return "the nodes were empty" }

func (d *draining) passed(r *run, pass *Pass) {
	bandwidth := r.cycle.Policy.Cost.Bandwidth
	d.pace.next(pass.State.Now, ExpectedTime(pass.Plan.FirstWave(), bandwidth))
	if left := len(occupants(pass.State.Cluster, d.nodes(pass.State.Cluster)...)); left > 0 {
		r.cycle.Observers.tell(func(o Observer) { o.Draining(left, d.pace.scale(ExpectedTime(pass.Plan.Moves, bandwidth))) })
	}
}

func (d *draining) unfinished(r *run, pass *Pass) (why string, err error) {
	left := occupants(pass.State.Cluster, d.nodes(pass.State.Cluster)...)
	// A migration may take hours, and whoever gives a time-out has said how long to wait.
	if d.order.Timeout > 0 || slices.ContainsFunc(left, occupant.migrating) {
		r.idleSince = r.cycle.Clock.Now()
	}
	if len(pass.Plan.Moves) > 0 {
		return DescribeWait(pass.Plan.Moves), nil
	}
	for _, o := range left {
		if !slices.ContainsFunc(pass.Plan.Blocked, o.is) {
			return o.String(), nil
		}
	}
	if len(left) > 0 && !d.order.Partial {
		return "", fmt.Errorf("the drain can no longer finish:%s", ListBlockers(pass.Plan.Blocked))
	}
	for _, n := range d.order.nodes {
		if c := pass.State.Cluster; uncordoned(c, n) && len(occupants(c, n)) > 0 {
			return "", fmt.Errorf("someone uncordoned %s before it was empty, which calls its drain off", n)
		}
	}
	return "", nil
}

// DescribeWait says why none of a drain's moves can start.
func DescribeWait(moves []move.Move) string {
	if i := slices.IndexFunc(moves, func(m move.Move) bool { return m.WaitsFor != "" }); i >= 0 {
		return fmt.Sprintf("%s has to wait: %s", moves[i].Workload(), moves[i].WaitsFor)
	}
	return moves[0].Workload() + " waits for its turn, for room or for a migration slot"
}
