package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const bestDestinations = 5

// Explain makes the plan that Make would, and says what became of the subject on the way.
// The plan is there even if the subject is not.
func Explain(snapshot *usage.Cluster, p policy.Policy, subject Subject) (*Plan, *Explanation, error) {
	x := explainer{state: goal.NewState(snapshot, p), before: ledger.New(snapshot)}
	err := x.find(subject)
	x.plan = makeFrom(x.state, func() bool { return false })
	if err != nil {
		return x.plan, nil, err
	}
	e := &Explanation{
		APIVersion: APIVersion, Kind: ExplanationKind, Created: snapshot.Now, Subject: subject, Node: x.host(x.node),
		Restraints: []Restraint{}, Destinations: []Host{}, Against: []Objection{}, Warnings: x.plan.Warnings,
	}
	e.Moves = slices.DeleteFunc(append([]move.Move{}, x.plan.Moves...), func(m move.Move) bool { return !x.concerns(m) })
	e.History = slices.DeleteFunc(append([]move.Record{}, snapshot.History...), func(r move.Record) bool { return !x.remembers(r) })
	for _, g := range goal.Ranked {
		e.Goals = append(e.Goals, x.verdict(g, e.Moves))
	}
	if x.workload != nil {
		x.describeWorkload(e)
		x.describeDestinations(e)
	}
	e.Remedies = remediesFor(e)
	return x.plan, e, nil
}

type explainer struct {
	state  *goal.State
	before *ledger.Ledger
	plan   *Plan
	node   *cluster.Node
	// workload is nil, and inquiry empty, where the subject is the node.
	workload *cluster.Workload
	inquiry  *goal.Inquiry
}

func (x *explainer) find(subject Subject) (err error) {
	if subject.Kind == OfNode {
		if x.node, x.inquiry = x.before.Node(subject.Name), (&goal.Inquiry{}); x.node == nil {
			return fmt.Errorf("there is no %s; 'kubectl get nodes' lists the names", subject)
		}
		return nil
	}
	if x.workload, err = subject.workload(x.before.Cluster); err != nil {
		return err
	}
	x.node, x.inquiry = x.workload.Node, x.state.Inquire(x.workload)
	return nil
}

func (x *explainer) is(namespace, name string) bool {
	return x.workload.Namespace.Name == namespace && x.workload.Name == name
}

func (x *explainer) concerns(m move.Move) bool {
	if x.workload == nil {
		return m.From == x.node.Name || m.To == x.node.Name
	}
	return m.Action == x.workload.Action() && x.is(m.Namespace, m.Name)
}

// remembers gives a pod the moves of its owner, since it is their replacement.
func (x *explainer) remembers(r move.Record) bool {
	w := x.workload
	if w == nil {
		return slices.Contains([]string{r.From, r.To, r.Landed}, x.node.Name)
	}
	return r.Action == w.Action() && (x.is(r.Namespace, r.Name) || (r.Owner != "" && r.Owner == w.Owner() && r.Namespace == w.Namespace.Name))
}

func (x *explainer) verdict(g move.Goal, moves []move.Move) Verdict {
	v := Verdict{Goal: g, Finding: NoProblem}
	for _, b := range x.plan.Blocked {
		// Whatever keeps a node from being emptied keeps all that runs there.
		if b.Goal == g && b.Node == x.node.Name && (x.workload == nil || b.Name == "" || g == move.Compact || x.is(b.Namespace, b.Name)) {
			v.Blocked = append(v.Blocked, b)
		}
	}
	leaves := slices.IndexFunc(moves, func(m move.Move) bool { return m.Goal == g && m.From == x.node.Name })
	switch look, looked := x.inquiry.Looks[g]; {
	case !x.state.Enabled(g) && len(v.Blocked) == 0:
		v.Finding = GoalOff
	case leaves >= 0:
		v.Finding, v.Problem = Moves, moves[leaves].Reason
	case len(v.Blocked) > 0:
		v.Finding, v.Problem = Stays, v.Blocked[0].Problem
	case look.Refusal.Refused():
		v.Finding, v.Problem = Stays, look.Problem
		v.Blocked = []move.Blocked{{
			Namespace: x.workload.Namespace.Name, Name: x.workload.Name, Node: x.node.Name,
			Goal: g, Problem: look.Problem, Reason: look.Refusal.Reason, Detail: look.Refusal.Detail(),
		}}
	case looked:
		v.Finding, v.Problem = PassedOver, look.Problem
	}
	return v
}

func (x *explainer) describeWorkload(e *Explanation) {
	w := x.workload
	e.Subject = Subject{Kind: OfPod, Namespace: w.Namespace.Name, Name: w.Name}
	if use := x.before.LoadOf(w).Use[usage.Short]; !w.Finished {
		e.Use = &WorkloadUse{Cores: move.Rounded(use.CPU), MemoryBytes: int64(use.Memory), Estimated: x.before.LoadOf(w).Estimated}
		if w.VM != nil {
			e.Subject.Kind, e.Use.DirtyRate = OfVM, int64(x.before.LoadOf(w).DirtyRate)
		}
	}
	if len(e.Moves) > 0 {
		return // a goal that moves it has shown that none binds it
	}
	for _, r := range x.inquiry.Restraints {
		e.Restraints = append(e.Restraints, Restraint{r.Reason, r.Detail()})
	}
}

// describeDestinations shows the look of the goal that moves the workload, or else of the highest that tried to.
func (x *explainer) describeDestinations(e *Explanation) {
	look := x.inquiry.Open
	for _, g := range goal.Ranked {
		if own, looked := x.inquiry.Looks[g]; looked && (len(e.Moves) == 0 || e.Moves[0].Goal == g) {
			look, e.DestinationsFor = own, g
			break
		}
	}
	for _, n := range look.Destinations[:min(len(look.Destinations), bestDestinations)] {
		e.Destinations = append(e.Destinations, x.host(n))
	}
	for _, n := range x.before.Nodes {
		refusal := look.Against[n]
		if !refusal.Refused() {
			continue
		}
		i := slices.IndexFunc(e.Against, func(o Objection) bool { return o.Reason == refusal.Reason })
		if i < 0 {
			i, e.Against = len(e.Against), append(e.Against, Objection{Reason: refusal.Reason})
		}
		e.Against[i].Nodes = append(e.Against[i].Nodes, RefusedNode{n.Name, refusal.Detail()})
	}
	slices.SortStableFunc(e.Against, func(a, b Objection) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
}

func (x *explainer) host(n *cluster.Node) Host {
	h := Host{Name: n.Name}
	if i := slices.IndexFunc(x.plan.Nodes, func(other Node) bool { return other.Name == n.Name }); i >= 0 {
		h.Standing = &x.plan.Nodes[i]
	}
	if x.before.LoadOn(n).Known() {
		long := x.before.On(n).Use(usage.Long).Over(n.Capacity)
		h.Short, h.Long = new(hostLoad(x.before, n)), &move.HostLoad{CPU: move.Rounded(long.CPU), Memory: move.Rounded(long.Memory)}
	}
	return h
}
