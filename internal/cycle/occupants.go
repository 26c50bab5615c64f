package cycle

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// occupant is a workload that keeps a node from being empty: it runs there, is on its way there, or has a pod left there.
type occupant struct {
	workload *cluster.Workload
	node     *cluster.Node
}

// occupants leaves out the pods that belong to their node, and those that follow a VM.
func occupants(s *usage.Cluster, nodes ...string) (all []occupant) {
	for _, w := range s.Workloads {
		for _, n := range append([]*cluster.Node{w.Node, w.TargetNode}, w.ReservedOn...) {
			if n != nil && slices.Contains(nodes, n.Name) && s.MustLeave(w) {
				all = append(all, occupant{w, n})
				break
			}
		}
	}
	return all
}

// Occupants says of each workload why it keeps the node from being empty.
func Occupants(s *usage.Cluster, node string) (all []string) {
	for _, o := range occupants(s, node) {
		all = append(all, o.String())
	}
	return all
}

func (o occupant) migrating() bool { return o.workload.VM != nil && o.workload.TargetNode != nil }

// ending reports whether all that is left of it on the node is a pod that is shutting down.
func (o occupant) ending() bool {
	return o.workload.Terminating || (o.node != o.workload.Node && o.node != o.workload.TargetNode)
}

// is reports whether the blocker is this workload, or its whole node.
func (o occupant) is(b move.Blocked) bool {
	return b.Node == o.node.Name && (b.Name == "" || (b.Name == o.workload.Name && b.Namespace == o.workload.Namespace.Name))
}

func (o occupant) String() string {
	switch w := o.workload; {
	case o.ending():
		return fmt.Sprintf("the pod of %s on %s has yet to end", w, o.node.Name)
	case o.node == w.TargetNode:
		return fmt.Sprintf("%s is migrating to %s, and has to arrive before it can leave", w, o.node.Name)
	case w.Busy.Refused():
		return fmt.Sprintf("%s is still on %s: %s", w, o.node.Name, w.Busy.Detail())
	default:
		return fmt.Sprintf("%s is still on %s", w, o.node.Name)
	}
}

// vacated returns those of the nodes on which nothing is left to move.
func vacated(snapshot *usage.Cluster, nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		return slices.ContainsFunc(occupants(snapshot, node), func(o occupant) bool { return !o.ending() && o.workload.Occupies() })
	})
}
