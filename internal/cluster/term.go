package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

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
	// DeclaredBy carry the term, and Members are those that it selects.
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

// Domain is the set of nodes that share a value of a topology's label.
type Domain int

// NoDomain is the domain of a node that lacks the label.
const NoDomain Domain = -1

// Topology divides the nodes into domains by a label.
type Topology struct {
	Key string
	// Names holds each domain's label value.
	Names []string

	domains []Domain
}

// Of returns the node's domain.
func (t *Topology) Of(n *Node) Domain { return t.domains[n.Index] }

// PerHost reports whether each domain is meant to be one node.
func (t *Topology) PerHost() bool { return t.Key == corev1.LabelHostname || t.Key == eachNode }

// eachNode is the key of the topology in which every node is its own domain, labelled or not.
const eachNode = ""

func (b *builder) topology(label string) *Topology {
	if known := b.topologies[label]; known != nil {
		return known
	}
	t := &Topology{Key: label, domains: make([]Domain, len(b.Nodes))}
	byValue := map[string]Domain{}
	for i, n := range b.Nodes {
		value, ok := n.Object.Labels[label]
		if label == eachNode {
			value, ok = n.Name, true
		}
		if !ok {
			t.domains[i] = NoDomain
			continue
		}
		if _, known := byValue[value]; !known {
			byValue[value] = Domain(len(t.Names))
			t.Names = append(t.Names, value)
		}
		t.domains[i] = byValue[value]
	}
	b.topologies[label] = t
	return t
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
