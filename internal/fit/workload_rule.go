package fit

import (
	"encoding/binary"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Fence is the nodes to which the workload rules keep a workload. Workloads under the same rules share one, and nil allows every node.
type Fence struct {
	// Index counts from 1.
	Index int
	// forbidding holds, for each node, the first rule that forbids it.
	forbidding []*policy.WorkloadRule
}

// Forbidding returns the rule that keeps the workloads off the node, or nil.
func (f *Fence) Forbidding(n *cluster.Node) *policy.WorkloadRule {
	if f == nil {
		return nil
	}
	return f.forbidding[n.Index]
}

// Allows reports whether the node is within the fence.
func (f *Fence) Allows(n *cluster.Node) bool { return f.Forbidding(n) == nil }

// Admit refuses a node outside the fence.
func (f *Fence) Admit(n *cluster.Node) move.Refusal {
	if r := f.Forbidding(n); r != nil {
		return move.Refuse(move.WorkloadRule, "the workload rule %s allows only nodes that match %s", r.Name, r.Nodes)
	}
	return move.Refusal{}
}

// Needs are all that decides where a workload may run, whatever else runs there. Equal needs share an answer.
type Needs struct {
	*cluster.Requirements
	Fence *Fence
}

// Needs returns the workload's.
func (c *Checker) Needs(w *cluster.Workload) Needs { return Needs{w.Requirements, c.fences.of(w)} }

// fences hands out one Fence for each set of rules.
type fences struct {
	rules      []*policy.WorkloadRule
	nodes      []*cluster.Node
	byRules    map[string]*Fence
	byWorkload map[*cluster.Workload]*Fence
}

func newFences(rules policy.WorkloadRules, nodes []*cluster.Node) *fences {
	f := &fences{nodes: nodes, byRules: map[string]*Fence{"": nil}, byWorkload: map[*cluster.Workload]*Fence{}}
	for i := range rules {
		if rules[i].Nodes != nil {
			f.rules = append(f.rules, &rules[i])
		}
	}
	return f
}

func (f *fences) of(w *cluster.Workload) *Fence {
	if len(f.rules) == 0 {
		return nil
	}
	if fence, known := f.byWorkload[w]; known {
		return fence
	}
	var key []byte
	var binding []*policy.WorkloadRule
	for i, r := range f.rules {
		if r.Selects(w.Namespace.Name, w.Labels()) {
			key, binding = binary.AppendUvarint(key, uint64(i)), append(binding, r)
		}
	}
	fence, known := f.byRules[string(key)]
	if !known {
		fence = f.build(binding)
		f.byRules[string(key)] = fence
	}
	f.byWorkload[w] = fence
	return fence
}

func (f *fences) build(rules []*policy.WorkloadRule) *Fence {
	fence := &Fence{Index: len(f.byRules), forbidding: make([]*policy.WorkloadRule, len(f.nodes))}
	for _, n := range f.nodes {
		for _, r := range rules {
			if !r.Nodes.Matches(labels.Set(n.Object.Labels)) {
				fence.forbidding[n.Index] = r
				break
			}
		}
	}
	return fence
}

func workloadRules(p *Probe) test {
	if fence := p.checker.fences.of(p.workload); fence != nil {
		return fence.Admit
	}
	return nil
}
