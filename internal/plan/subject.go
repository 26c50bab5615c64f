package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// SubjectKind is what can be explained.
type SubjectKind string

// The kinds, as the command line spells them.
const (
	OfVM   SubjectKind = "vm"
	OfPod  SubjectKind = "pod"
	OfNode SubjectKind = "node"
)

var subjectKinds = map[string]SubjectKind{
	"vm": OfVM, "vms": OfVM, "vmi": OfVM, "vmis": OfVM, "virtualmachine": OfVM, "virtualmachineinstance": OfVM,
	"pod": OfPod, "pods": OfPod, "po": OfPod, "node": OfNode, "nodes": OfNode, "no": OfNode,
}

// Subject names what to explain. A workload without a namespace is looked for in all.
type Subject struct {
	Kind      SubjectKind `json:"kind"`
	Namespace string      `json:"namespace,omitempty"`
	Name      string      `json:"name"`
}

func (s Subject) String() string { return string(s.Kind) + " " + path.Join(s.Namespace, s.Name) }

// ParseSubject reads KIND/NAME or KIND/NAMESPACE/NAME. The kind may have its API group, as from kubectl get -o name.
func ParseSubject(text string) (Subject, error) {
	parts := strings.Split(text, "/")
	kind := subjectKinds[strings.TrimSuffix(strings.ToLower(parts[0]), ".kubevirt.io")]
	switch {
	case kind == "" || slices.Contains(parts, ""):
	case len(parts) == 2:
		return Subject{Kind: kind, Name: parts[1]}, nil
	case len(parts) == 3 && kind != OfNode:
		return Subject{Kind: kind, Namespace: parts[1], Name: parts[2]}, nil
	}
	return Subject{}, fmt.Errorf("cannot explain %q: give vm/[NAMESPACE/]NAME, pod/[NAMESPACE/]NAME or node/NAME", text)
}

// workload finds the subject. A launcher pod stands for its VM.
func (s Subject) workload(snapshot *usage.Cluster) (*cluster.Workload, error) {
	found := slices.DeleteFunc(slices.Concat(snapshot.Workloads, snapshot.Finished), func(w *cluster.Workload) bool { return !s.names(w) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no node runs the %s; 'kubectl get vmi,pods -A -o wide' lists what runs where", s)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d namespaces have a %s: name one, as in %s/%s", len(found), s, s.Kind, found[0])
}

// pending finds the subject among the VMs that have no node, if it is one of them.
func (s Subject) pending(snapshot *usage.Cluster) (*cluster.Unscheduled, error) {
	found := slices.DeleteFunc(slices.Clone(snapshot.Unscheduled), func(u *cluster.Unscheduled) bool { return u.Source != nil || !s.names(u.Workload) })
	if len(found) == 0 {
		return nil, nil
	}
	others := slices.ContainsFunc(snapshot.Workloads, func(w *cluster.Workload) bool { return s.names(w) && w.Namespace != found[0].Namespace })
	if len(found) > 1 || others {
		return nil, fmt.Errorf("several namespaces have a %s: name one, as in %s/%s", s, s.Kind, found[0])
	}
	return found[0], nil
}

func (s Subject) names(w *cluster.Workload) bool {
	named := (s.Kind == OfVM && w.VM != nil && w.Name == s.Name) || (s.Kind == OfPod && w.Pod.Name == s.Name)
	return named && (s.Namespace == "" || s.Namespace == w.Namespace.Name)
}
