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
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const bestDestinations = 5

// Explain makes the plan that Make would, and says what became of the subject on the way.
// The plan is there even if the subject is not.
func Explain(snapshot *usage.Cluster, p policy.Policy, subject Subject) (*Plan, *Explanation, error) {
	x := explainer{builder: newBalancer(search.New(snapshot, p)), before: ledger.New(snapshot)}
	err := x.find(subject)
	x.plan = x.builder.make(Pending{}, never)
	if err != nil {
		return x.plan, nil, err
	}
	e := &Explanation{
		APIVersion: APIVersion, Kind: ExplanationKind, Created: snapshot.Now, Subject: subject,
		Restraints: []Restraint{}, Destinations: []Host{}, Against: []Objection{}, Warnings: x.plan.Warnings,
	}
	if x.pending != nil {
		x.describePending(e, x.pending)
		e.Remedies = remediesFor(e)
		return x.plan, e, nil
	}
	e.Node = x.host(x.node)
	e.Moves = slices.DeleteFunc(append([]move.Move{}, x.plan.Moves...), func(m move.Move) bool { return !x.concerns(m) })
	e.History = slices.DeleteFunc(append([]move.Record{}, snapshot.History...), func(r move.Record) bool { return !x.remembers(r) })
	for _, g := range x.builder.goals {
		e.Goals = append(e.Goals, x.findingOf(g, e.Moves))
	}
	if x.workload != nil {
		x.describeWorkload(e)
		x.describeDestinations(e)
	}
	e.Remedies = remediesFor(e)
	return x.plan, e, nil
}

type explainer struct {
	builder *builder
	before  *ledger.Ledger
	plan    *Plan
	node    *cluster.Node
	// workload is nil, and diagnosis empty, where the subject is the node.
	workload  *cluster.Workload
	diagnosis *search.Diagnosis
	// pending is set, and none of those three, where the subject has no node.
	pending *cluster.Unscheduled
}

func (x *explainer) find(subject Subject) (err error) {
	if subject.Kind == OfNode {
		if x.node, x.diagnosis = x.before.Node(subject.Name), (&search.Diagnosis{}); x.node == nil {
			return fmt.Errorf("there is no %s; 'kubectl get nodes' lists the names", subject)
		}
		return nil
	}
	if x.pending, err = subject.pending(x.before.Cluster); x.pending != nil || err != nil {
		return err
	}
	if x.workload, err = subject.workload(x.before.Cluster); err != nil {
		return err
	}
	var scopes []policy.Scope
	for _, g := range x.builder.goals {
		scopes = append(scopes, g.Scopes()...)
	}
	x.node, x.diagnosis = x.workload.Node, x.builder.sim.Diagnose(x.workload, scopes)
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

func (x *explainer) findingOf(of goal.Goal, moves []move.Move) GoalFinding {
	g := of.Name()
	v := GoalFinding{Goal: g, Finding: NoProblem}
	for _, b := range x.plan.Blocked {
		// Whatever keeps a node from being emptied keeps all that runs there.
		if b.Goal == g && b.Node == x.node.Name && (x.workload == nil || b.Name == "" || of.Traits().EmptiesNodes || x.is(b.Namespace, b.Name)) {
			v.Blocked = append(v.Blocked, b)
		}
	}
	leaves := slices.IndexFunc(moves, func(m move.Move) bool { return m.Goal == g && m.From == x.node.Name })
	var forIt []move.Move
	if x.workload != nil {
		forIt = x.movesFor(x.workload)
	}
	switch ranking, found := x.diagnosis.ByGoal[g]; {
	case !isOn(of) && len(v.Blocked) == 0:
		v.Finding = GoalOff
	case leaves >= 0:
		v.Finding, v.Problem = Moves, moves[leaves].Reason
	case len(forIt) > 0 && forIt[0].Goal == g:
		v.Finding, v.Problem = Moves, "other VMs make room for its stuck migration on "+forIt[0].Room.Node
	case len(v.Blocked) > 0:
		v.Finding, v.Problem = Stays, v.Blocked[0].Problem
	case ranking.Refusal.Refused():
		v.Finding, v.Problem = Stays, ranking.Problem
		v.Blocked = []move.Blocked{{
			Namespace: x.workload.Namespace.Name, Name: x.workload.Name, Node: x.node.Name,
			Goal: g, Problem: ranking.Problem, Reason: ranking.Refusal.Reason, Detail: ranking.Refusal.Detail(),
		}}
	case found:
		v.Finding, v.Problem = PassedOver, ranking.Problem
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
	if w.VM != nil && x.before.LoadOn(w.Node).Known() {
		e.Loss = new(lossOf(x.before.Cluster, w))
	}
	for rule := range x.builder.sim.Policy.WorkloadRules.Selecting(w.Namespace.Name, w.Labels()) {
		e.Rules = append(e.Rules, describeRule(rule))
	}
	if len(e.Moves) > 0 {
		return // a goal that moves it has shown that none binds it
	}
	for _, r := range x.diagnosis.Refusals {
		e.Restraints = append(e.Restraints, Restraint{r.Reason, r.Detail()})
	}
}

// describeDestinations shows the ranking of the goal that moves the workload, or else of the highest that tried to.
func (x *explainer) describeDestinations(e *Explanation) {
	ranking := x.diagnosis.Harmless
	for _, g := range Goals() {
		if own, found := x.diagnosis.ByGoal[g]; found && (len(e.Moves) == 0 || e.Moves[0].Goal == g) {
			ranking, e.DestinationsFor = own, g
			break
		}
	}
	for _, n := range ranking.Destinations[:min(len(ranking.Destinations), bestDestinations)] {
		e.Destinations = append(e.Destinations, x.host(n))
	}
	e.Against = objections(x.before.Nodes, func(n *cluster.Node) move.Refusal { return ranking.Against[n] })
}

func objections(nodes []*cluster.Node, against func(*cluster.Node) move.Refusal) []Objection {
	all := []Objection{}
	for _, n := range nodes {
		refusal := against(n)
		if !refusal.Refused() {
			continue
		}
		i := slices.IndexFunc(all, func(o Objection) bool { return o.Reason == refusal.Reason })
		if i < 0 {
			i, all = len(all), append(all, Objection{Reason: refusal.Reason})
		}
		all[i].Nodes = append(all[i].Nodes, RefusedNode{n.Name, refusal.Detail()})
	}
	slices.SortStableFunc(all, func(a, b Objection) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return all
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

func describeRule(rule *policy.WorkloadRule) Rule {
	described := Rule{Name: rule.Name, Mode: rule.Mode, MigrationsPerDay: rule.MigrationsPerDay, Scheduled: len(rule.Schedule.Windows) > 0}
	if rule.Nodes != nil {
		described.NodeSelector = rule.Nodes.String()
	}
	return described
}
