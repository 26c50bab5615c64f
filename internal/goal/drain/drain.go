// Package drain is the goal of a person's order to empty nodes.
package drain

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

const (
	// mostExtraMoves bounds the moves that only make room.
	mostExtraMoves = 4
	packingBudget  = 100_000
	// rearrangesUpTo is the number of nodes up to which room is also sought on those that would take the workload as they are.
	rearrangesUpTo = 10
)

// Policy returns the one under which nodes are drained. Being a person's order, a drain overrides
// the policy's goals, scope and time windows, but keeps its limits, ceilings and placement rules.
func Policy(p policy.Policy) policy.Policy {
	p.Nodes, p.VirtualizationNodesOnly, p.Namespaces, p.Only = labels.Everything(), false, policy.Namespaces{}, policy.Only{}
	p.Schedule, p.Goals = policy.Schedule{}, policy.Goals{}
	p.Limits.MigrationsPerHour, p.Limits.PlanSize = nil, math.MaxInt
	for _, limit := range []**int{&p.Limits.Total, &p.Limits.PerNode, &p.Limits.PerNamespace} {
		if *limit != nil && **limit < 1 {
			*limit = nil
		}
	}
	return p
}

type drainer struct {
	nodes   []string
	later   map[string]bool
	planned bool
}

// New returns the goal of emptying the nodes, as if they were cordoned. It needs a simulation under Policy.
// Later names the nodes that will be emptied after these, which are a last resort.
func New(nodes []string, later map[string]bool) goal.Goal {
	return &drainer{nodes: nodes, later: later}
}

func (*drainer) Name() move.Goal { return move.Drain }

func (*drainer) Traits() move.Traits { return move.Traits{Urgency: move.Urgent, Ordered: true} }

// Scopes has one that protects nothing, since every pod has to leave.
func (*drainer) Scopes() []policy.Scope {
	return []policy.Scope{{Protect: policy.Protections{EvictVitalPods: true}}}
}

// Prepare closes the nodes. One that is gone needs no drain: an autoscaler may remove a node as soon as it is empty.
func (g *drainer) Prepare(s *search.Simulation) {
	s.Taints = utilization.CurrentTaints(s.Ledger.Nodes)
	for _, name := range g.nodes {
		if n := s.Ledger.Node(name); n != nil {
			s.SetEmptying(fit.Drained, n)
		}
	}
}

// Problems has one, since the workloads are placed together or the last would find no room.
func (g *drainer) Problems(s *search.Simulation) []goal.Problem {
	if g.planned {
		return nil
	}
	g.planned = true
	purpose := goal.Purpose(g)
	purpose.Later = g.later
	return []goal.Problem{evacuation{s, purpose}.plan}
}

// Admit takes a move off one of the nodes.
func (g *drainer) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	if !slices.Contains(g.nodes, step.Moves[0].From.Name) {
		return step, search.NoBetterNode
	}
	return goal.AdmitOne(s, step, goal.Purpose(g))
}
