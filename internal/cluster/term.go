package cluster

import "fmt"

// TermKind is the way in which a term relates workloads.
type TermKind string

// Duplicates is no field of a pod: it stands for the preference of any set of replicas not to share a node.
const (
	Affinity     TermKind = "affinity"
	AntiAffinity TermKind = "anti-affinity"
	// LauncherAntiAffinity has been taken off a VM, but its running pod still repels others.
	LauncherAntiAffinity TermKind = "launcher's anti-affinity"
	TopologySpread       TermKind = "topology spread"
	Duplicates           TermKind = "duplicates"
)

// Term is a rule about where workloads run relative to one another. All the
// workloads that carry the same rule share one Term.
type Term struct {
	Index    int
	Kind     TermKind
	Required bool
	// Weight is a preferred affinity's or anti-affinity's.
	Weight   int
	Topology *Topology
	// Subject describes the members, for people.
	Subject string
	// DeclaredBy carry the term, and Members are those that it selects. DeclaredBy is empty if only an unscheduled VM carries it.
	DeclaredBy, Members []*Workload

	// The rest is for topology spread alone.
	MaxSkew, MinDomains int
	// HonorsAffinity and HonorsTaints narrow the nodes that the scheduler counts
	// to those that the declaring workloads' requirements allow.
	HonorsAffinity, HonorsTaints bool
}

func (t *Term) String() string {
	if t.Kind == Duplicates {
		return t.Subject
	}
	return fmt.Sprintf("%s by %s", t.Subject, t.Topology.Key)
}

// TermRef links a workload to a term.
type TermRef struct {
	Term             *Term
	Declares, Member bool
}

// RefTo returns how the workload relates to a term. It may neither declare the term nor be a member.
func (w *Workload) RefTo(term *Term) TermRef {
	for _, ref := range w.Terms {
		if ref.Term == term {
			return ref
		}
	}
	return TermRef{Term: term}
}
