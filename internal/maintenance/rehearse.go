package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// ErrNoHosts is a selection that matches no node.
var ErrNoHosts = errors.New("no node is selected")

// Selection names the hosts of a campaign. With neither field, it takes every node that KubeVirt runs VMs on.
type Selection struct {
	Names    []string
	Selector labels.Selector
}

func (s Selection) among(c *usage.Cluster) (names []string, err error) {
	if unknown := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return c.Node(name) != nil }); len(unknown) > 0 {
		return nil, fmt.Errorf("%w: %q; 'kubectl get nodes' lists the names", cycle.ErrUnknownNode, unknown)
	}
	for _, n := range c.Nodes {
		selected := slices.Contains(s.Names, n.Name)
		if s.Selector != nil {
			selected = s.Selector.Matches(labels.Set(n.Object.Labels))
		} else if len(s.Names) == 0 {
			selected = labels.Set(n.Object.Labels).Has(virtv1.NodeSchedulable) || !c.KubeVirt.Installed
		}
		if selected {
			names = append(names, n.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%w; 'kubectl get nodes --show-labels' lists them", ErrNoHosts)
	}
	return names, nil
}

type rehearsal struct {
	cycle.Pass
	campaign plan.Campaign
}

// Rehearse plans all that is left of the campaign, and writes nothing. The pass is nil
// if no plan was made. With a pass, an error says that the campaign would be refused.
func (c *Campaign) Rehearse(ctx context.Context) (*cycle.Pass, error) {
	rehearsed, err := c.rehearse(ctx, false)
	if rehearsed == nil {
		return nil, err
	}
	return &rehearsed.Pass, err
}

// rehearse notes what earlier runs have done, unless this one has begun and would be taken for one of them.
func (c *Campaign) rehearse(ctx context.Context, begun bool) (*rehearsal, error) {
	var state *cycle.State
	if err := c.Cycle.Retry().Do(ctx, func() (err error) {
		state, err = c.Cycle.Read(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	selected, err := c.Hosts.among(state.Cluster)
	if err != nil {
		return nil, err
	}
	campaign := plan.Campaign{MaxUnavailable: c.MaxUnavailable, TopologyKey: c.TopologyKey, Refill: c.Refill}
	note, err := whatIsLeft(&campaign, state.Cluster, selected)
	if err != nil {
		return nil, err
	}
	made := plan.Maintain(asIfBack(state.Cluster, campaign.First), c.Cycle.Policy, campaign)
	if note != "" && !begun {
		made.Warnings = append(made.Warnings, note)
	}
	if c.Refill && made.Vitals.Paused == move.Paused {
		made.Warnings = append(made.Warnings, refillHeld(made.Vitals.Paused))
	}
	rehearsed := &rehearsal{cycle.Pass{State: state, Plan: made}, campaign}
	if len(made.Blocked) > 0 && !c.SkipBlocked {
		return rehearsed, fmt.Errorf("not every host can be emptied, so no more is begun; clear the blockers, or leave those hosts out with --skip-blocked:%s",
			cycle.ListBlockers(made.Blocked))
	}
	if why := othersDown(state.Objects.Nodes, campaign.First); why != "" && len(campaign.Nodes) > 0 {
		return rehearsed, errors.New("no more is begun, since " + why)
	}
	return rehearsed, nil
}

func refillHeld(why move.Reason) string {
	return fmt.Sprintf("the refill is held back like any balancing, unlike the drains: %s", why)
}

// whatIsLeft sorts the selected nodes by the phases that an earlier run has left on them.
func whatIsLeft(campaign *plan.Campaign, c *usage.Cluster, selected []string) (note string, err error) {
	var unfinished, foreign []string
	var done int
	for _, h := range Hosts(c.Objects.Nodes) {
		switch {
		case h.Phase == wellknown.Done:
			done++
		case h.Phase.Unfinished() && !slices.Contains(selected, h.Name):
			foreign = append(foreign, h.Name)
		case h.Phase.Unfinished():
			unfinished = append(unfinished, h.Name)
		}
	}
	if len(foreign) > 0 {
		return "", fmt.Errorf("another maintenance is under way, and is not through with %s; run that command again, or call it off with --abort", list(foreign))
	}
	if done > 0 && len(unfinished) == 0 {
		// To end it and succeed would pass these hosts off as done.
		if !slices.ContainsFunc(selected, func(name string) bool { return wellknown.PhaseOf(c.Node(name).Object) != "" }) {
			return "", errors.New("a maintenance of other hosts was cut short at its very end; run that command again, or end it with --abort")
		}
		return "an earlier run had taken every host of its maintenance through, and this only ends that; run the command again for a new one", nil
	}
	for _, name := range selected {
		if _, err := recordOf(c.Node(name).Object); err != nil {
			return "", err
		}
		if phase := wellknown.PhaseOf(c.Node(name).Object); phase.InTurn() {
			campaign.First = append(campaign.First, name)
		} else if phase != wellknown.Done {
			campaign.Nodes = append(campaign.Nodes, name)
		}
	}
	if done+len(campaign.First) > 0 {
		note = fmt.Sprintf("this goes on with a maintenance that is under way, and is through with %d of its hosts", done)
	}
	return note, nil
}

// asIfBack shows the hosts that are in their turn as they will be after it, so that later turns can count on their room and their budgets.
func asIfBack(c *usage.Cluster, names []string) *usage.Cluster {
	if len(names) == 0 {
		return c
	}
	in := c.Input
	in.Objects.Nodes, in.Objects.Budgets = slices.Clone(in.Objects.Nodes), slices.Clone(in.Objects.Budgets)
	for i, n := range in.Objects.Nodes {
		if r, err := recordOf(n); err == nil && slices.Contains(names, n.Name) && !r.WasCordoned {
			n = n.DeepCopy()
			n.Spec.Unschedulable, n.Status.Conditions = false, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") })
			if r.RunsVMs {
				n.Labels = labels.Merge(n.Labels, labels.Set{virtv1.NodeSchedulable: "true"})
			}
			in.Objects.Nodes[i] = n
			for _, b := range r.Budgets {
				b.recoverIn(in.Objects.Budgets)
			}
		}
	}
	return usage.Measure(cluster.Build(in), c.Readings)
}

// othersDown names a node that is down outside a turn. One that someone has cordoned is known to be.
func othersDown(nodes []*corev1.Node, turn []string) string {
	for _, n := range nodes {
		if !cluster.NodeReady(n) && !n.Spec.Unschedulable && !slices.Contains(turn, n.Name) {
			return n.Name + " is not Ready, and another host must not go down beside it; mend it, or cordon it to go on without it"
		}
	}
	return ""
}

func list(names []string) string {
	const mostNamed = 5
	if more := len(names) - mostNamed; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}
