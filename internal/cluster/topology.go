package cluster

import corev1 "k8s.io/api/core/v1"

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

// topologyIndex divides the nodes once for each topology key.
type topologyIndex struct {
	nodes []*Node
	byKey map[string]*Topology
}

func newTopologyIndex(nodes []*Node) *topologyIndex {
	return &topologyIndex{nodes: nodes, byKey: map[string]*Topology{}}
}

func (x *topologyIndex) get(label string) *Topology {
	if known := x.byKey[label]; known != nil {
		return known
	}
	t := &Topology{Key: label, domains: make([]Domain, len(x.nodes))}
	byValue := map[string]Domain{}
	for i, n := range x.nodes {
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
	x.byKey[label] = t
	return t
}
