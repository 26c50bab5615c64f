package penalty

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Model prices placement as a ledger stands.
type Model struct {
	ledger *ledger.Ledger
	fit    *fit.Checker
	// mindsSoftTaints is set if the policy counts a PreferNoSchedule taint as a broken rule.
	mindsSoftTaints bool
	confined        bool

	measures  []cachedMeasure
	domains   map[domainsKey]*Domains
	domainsOf []*Domains
	// generation counts the changes to which nodes are open.
	generation int
}

// New returns the model for a ledger.
func New(l *ledger.Ledger, f *fit.Checker, p policy.Policy) *Model {
	return &Model{
		ledger: l, fit: f, confined: len(p.Placement.ServiceAffinity) > 0,
		mindsSoftTaints: slices.ContainsFunc(p.Goals.Taints, func(g policy.Taints) bool { return g.PreferNoSchedule }),
		measures:        make([]cachedMeasure, len(l.Terms)),
		domainsOf:       make([]*Domains, len(l.Terms)),
		domains:         map[domainsKey]*Domains{},
	}
}

// NodeChanged takes note that the node may have been opened or closed.
func (m *Model) NodeChanged(n *cluster.Node) {
	for _, d := range m.domains {
		d.look(m.fit, n)
	}
	m.generation++
}

// Change returns a function that gives the change of penalty if the workload moves to a node.
func (m *Model) Change(w *cluster.Workload) func(to *cluster.Node) Penalty {
	from := m.ledger.AssumedNode(w)
	measures := make([]measure, len(w.Terms))
	for i, ref := range w.Terms {
		measures[i] = m.measure(ref.Term)
	}
	here := m.onNode(w, from)
	return func(to *cluster.Node) Penalty {
		change := m.onNode(w, to).minus(here)
		for i, ref := range w.Terms {
			if a, b := ref.Term.Topology.Of(from), ref.Term.Topology.Of(to); a != b {
				change[LevelOf(ref.Term)] += measures[i].change(ref, a, b)
			}
		}
		return change
	}
}

// LowestChange is the change of penalty if one node were the best for the workload by every term.
func (m *Model) LowestChange(w *cluster.Workload) Penalty {
	from := m.ledger.AssumedNode(w)
	change := Penalty{}.minus(m.onNode(w, from))
	if affinity := w.Requirements.Affinity; affinity != nil {
		for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			change[Spread] -= max(0, int(term.Weight))
		}
	}
	for _, ref := range w.Terms {
		change[LevelOf(ref.Term)] += m.measure(ref.Term).lowestChange(ref, ref.Term.Topology.Of(from))
	}
	return change
}

// onNode prices a workload on a node, apart from what else runs there.
func (m *Model) onNode(w *cluster.Workload, n *cluster.Node) Penalty {
	price := Penalty{Spread: -m.fit.Preference(w.Requirements, n)}
	objections := m.fit.Objections(w.Requirements, n)
	if objections.Any(fit.Tainted) || (objections.Any(fit.WrongLabels) && !m.fit.MeetsOwnSelector(w, n)) {
		price[Rules] += fullWeight
	}
	if !m.fit.Needs(w).Fence.Allows(n) {
		price[Rules] += fullWeight
	}
	if objections.Any(fit.Avoided) && m.mindsSoftTaints {
		price[Rules]++
	}
	return price
}

// Holds reports whether the term has no price.
func (m *Model) Holds(term *cluster.Term) bool {
	// The commonest term of all, a few replicas on a node each, needs no tally.
	return (term.Kind == cluster.Duplicates && m.fewAndApart(term.Members)) || m.measure(term).total() == 0
}

// Serves reports whether the workload's move to the node would lower the price of one term.
func (m *Model) Serves(term *cluster.Term, w *cluster.Workload, n *cluster.Node) bool {
	from, to := term.Topology.Of(m.ledger.AssumedNode(w)), term.Topology.Of(n)
	return from != to && m.measure(term).change(w.RefTo(term), from, to) < 0
}

// Offenders returns the workloads that declare the term and whose leaving could help, by the number of members in their domain.
func (m *Model) Offenders(term *cluster.Term) map[int][]*cluster.Workload {
	measure, counts := m.measure(term), m.ledger.Tally(term).Assumed
	emptiest := m.Domains(term).emptiest(counts)
	if term.Required && term.Kind == cluster.AntiAffinity {
		emptiest = cluster.NoDomain // a broken rule is a problem even with nowhere to go
	} else if emptiest == cluster.NoDomain {
		return nil
	}
	tiers := map[int][]*cluster.Workload{}
	for _, w := range term.DeclaredBy {
		if w.Terminating {
			continue
		}
		from := term.Topology.Of(m.ledger.AssumedNode(w))
		if from != cluster.NoDomain && from != emptiest && measure.change(w.RefTo(term), from, emptiest) < 0 {
			tiers[counts[from].Members] = append(tiers[counts[from].Members], w)
		}
	}
	return tiers
}
