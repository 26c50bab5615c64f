package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// DrainStatus is how far a drain by annotation has come.
type DrainStatus string

// A node that is Blocked from the start is not cordoned.
const (
	Draining DrainStatus = "Draining"
	Blocked  DrainStatus = "Blocked"
	Drained  DrainStatus = "Drained"
)

// mostBlockers keeps an annotation short.
const mostBlockers = 5

// Drain is a node that is annotated for a drain, or still shows one.
type Drain struct {
	Node   string      `json:"node"`
	Status DrainStatus `json:"status,omitempty"`
	Detail string      `json:"detail,omitempty"`
	// Asked is false once the annotation has been taken off.
	Asked    bool `json:"asked"`
	Cordoned bool `json:"cordoned"`
}

// Drains returns them in the order of their names.
func Drains(nodes []*corev1.Node) (drains []Drain) {
	for _, n := range nodes {
		d := Drain{
			Node: n.Name, Asked: wellknown.AsksForDrain(n), Cordoned: n.Spec.Unschedulable,
			Status: DrainStatus(n.Annotations[wellknown.DrainStatusAnnotation]), Detail: n.Annotations[wellknown.DrainDetailAnnotation],
		}
		if d.Asked || d.Status != "" {
			drains = append(drains, d)
		}
	}
	slices.SortFunc(drains, func(a, b Drain) int { return strings.Compare(a.Node, b.Node) })
	return drains
}

// annotated is one cycle of the drains by annotation.
type annotated struct {
	cycle *cycle.Cycle
	state *cycle.State
	// changed holds the drains whose Node this cycle has written to.
	changed []Drain
}

// DrainAnnotated starts the next wave off the nodes that ask for a drain, and waits for no move. It cordons each
// node once a rehearsal has found a way, reports on the Node, and undoes both when the annotation is gone.
// It returns the drains whose report has changed. The pass is nil if there is no node to empty.
func DrainAnnotated(ctx context.Context, c *cycle.Cycle) (pass *cycle.Pass, changed []Drain, err error) {
	state, err := c.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	a := &annotated{cycle: c, state: state}
	accepted, err := a.accept(ctx)
	if len(accepted) == 0 {
		return nil, a.changed, err
	}
	pass = &cycle.Pass{State: state, Plan: c.Plan(state, evacuation(accepted))}
	for _, d := range accepted {
		if d.Cordoned {
			status, detail := progressOf(pass, d.Node)
			err = errors.Join(err, a.report(ctx, d, status, detail, false))
		}
	}
	var applyErr error
	pass.Applied, applyErr = c.Apply(ctx, state, pass.Plan)
	return pass, a.changed, errors.Join(err, applyErr)
}

func evacuation(drains []Drain) (nodes cycle.Evacuate) {
	for _, d := range drains {
		nodes = append(nodes, d.Node)
	}
	return nodes
}

// accept returns the drains that go ahead. Those that have begun keep the room before any new one.
func (a *annotated) accept(ctx context.Context) (accepted []Drain, err error) {
	var fresh []Drain
	for _, d := range Drains(a.state.Objects.Nodes) {
		n := a.state.Node(d.Node)
		switch begun := d.Status == Draining || d.Status == Drained || wellknown.Annotated(n.Object, wellknown.DrainCordonAnnotation); {
		case !d.Asked:
			err = errors.Join(err, a.release(ctx, n))
		case begun && d.Cordoned:
			accepted = append(accepted, d)
		default:
			fresh = append(fresh, d)
		}
	}
	blockers := func(drains ...Drain) []move.Blocked { return a.cycle.Plan(a.state, evacuation(drains)).Blocked }
	for _, d := range fresh {
		before := blockers(accepted...)
		added := slices.DeleteFunc(blockers(append(slices.Clone(accepted), d)...), func(b move.Blocked) bool {
			return slices.ContainsFunc(before, func(known move.Blocked) bool { return known.Namespace == b.Namespace && known.Name == b.Name })
		})
		if len(added) > 0 {
			err = errors.Join(err, a.report(ctx, d, Blocked, describeBlockers(added), false))
		} else if cordonErr := a.report(ctx, d, Draining, "it is cordoned", !d.Cordoned); cordonErr != nil {
			err = errors.Join(err, cordonErr)
		} else {
			d.Cordoned = false // as far as this cycle's reading goes, so the next one reports
			accepted = append(accepted, d)
		}
	}
	return accepted, err
}

func progressOf(pass *cycle.Pass, node string) (DrainStatus, string) {
	left := cycle.Occupants(pass.State.Cluster, node)
	blocked := slices.DeleteFunc(slices.Clone(pass.Plan.Blocked), func(b move.Blocked) bool { return b.Node != node })
	moves := slices.DeleteFunc(slices.Clone(pass.Plan.Moves), func(m move.Move) bool { return m.From != node })
	switch {
	case len(left) == 0:
		return Drained, "nothing is left that a reboot would stop"
	case len(blocked) > 0:
		return Blocked, describeBlockers(blocked)
	case slices.ContainsFunc(moves, func(m move.Move) bool { return m.WaitsFor != "" }):
		return Draining, fmt.Sprintf("%d left; %s", len(left), cycle.DescribeWait(moves))
	}
	return Draining, fmt.Sprintf("%d left; %s", len(left), left[0])
}

func describeBlockers(blocked []move.Blocked) string {
	text := strings.ReplaceAll(strings.TrimSpace(cycle.ListBlockers(blocked[:min(len(blocked), mostBlockers)])), "\n  ", "; ")
	if more := len(blocked) - mostBlockers; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

// report writes only on a change. A cordon is marked as ours in the same write.
func (a *annotated) report(ctx context.Context, d Drain, status DrainStatus, detail string, cordon bool) error {
	if d.Status == status && d.Detail == detail && !cordon {
		return nil
	}
	edit := cycle.NodeEdit{Annotations: map[string]*string{wellknown.DrainStatusAnnotation: new(string(status)), wellknown.DrainDetailAnnotation: &detail}}
	if cordon {
		edit.Unschedulable, edit.Annotations[wellknown.DrainCordonAnnotation] = new(true), new("true")
	} else if !d.Cordoned {
		edit.Annotations[wellknown.DrainCordonAnnotation] = nil // someone has taken ours off, so the next may be theirs
	}
	d.Status, d.Detail = status, detail
	return a.edit(ctx, d, edit)
}

// release leaves the cordon to a rolling maintenance that has the node in its turn, and comes back after that.
func (a *annotated) release(ctx context.Context, n *cluster.Node) error {
	if wellknown.PhaseOf(n.Object).InTurn() {
		return nil
	}
	return a.edit(ctx, Drain{Node: n.Name}, released(n.Object))
}

// released returns the change that takes a drain's report off a node, and the cordon if that is the drain's own.
func released(n *corev1.Node) cycle.NodeEdit {
	edit := cycle.NodeEdit{Annotations: map[string]*string{
		wellknown.DrainStatusAnnotation: nil, wellknown.DrainDetailAnnotation: nil, wellknown.DrainCordonAnnotation: nil,
	}}
	if wellknown.Annotated(n, wellknown.DrainCordonAnnotation) {
		edit.Unschedulable = new(false)
	}
	return edit
}

func (a *annotated) edit(ctx context.Context, d Drain, edit cycle.NodeEdit) error {
	if err := a.cycle.Nodes.Edit(ctx, d.Node, edit); err != nil {
		return fmt.Errorf("change the Node %s for its drain: %w", d.Node, err)
	}
	a.changed = append(a.changed, d)
	return nil
}
