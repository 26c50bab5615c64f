package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Drain plans the whole evacuation of the nodes, as if they were cordoned. It changes no taint.
func Drain(snapshot *usage.Cluster, p policy.Policy, names []string) *Plan {
	var nodes []*cluster.Node
	var gone []string
	for _, name := range names {
		if n := snapshot.Node(name); n != nil {
			nodes = append(nodes, n)
		} else {
			gone = append(gone, fmt.Sprintf("there is no node %s", name))
		}
	}
	state := goal.NewDrain(snapshot, p, nodes)
	made := begin(state)
	outcome := state.Drain()
	r := route{state: state, unsolved: outcome.Blocked}
	r.take(outcome.Steps)
	r.finish(made)
	made.Warnings = append(made.Warnings, gone...)
	return made
}

// Spare names the hosts that compaction could empty, however well used they are.
func Spare(snapshot *usage.Cluster, p policy.Policy) []string {
	compact := policy.Compact{Below: map[corev1.ResourceName]float64{}}
	if p.Goals.Compact != nil {
		compact.Scope = p.Goals.Compact.Scope
	}
	p.Goals, p.Schedule, p.Cooldown, p.Limits = policy.Goals{Compact: &compact}, policy.Schedule{}, policy.Cooldown{}, policy.Base().Limits
	return emptied(goal.NewState(snapshot, p))
}

func emptied(state *goal.State) (names []string) {
	for _, n := range state.Emptied() {
		names = append(names, n.Name)
	}
	return names
}
