package cluster

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// addDuplicates divides an owner group by image, since one owner may run unlike pods.
func (b *termBuilder) addDuplicates(owner *OwnerGroup) {
	if owner.Kind == "DaemonSet" || owner.Kind == "Node" {
		return
	}
	var groups [][]*Workload
	for _, w := range owner.Members {
		if w.MarkedForDeletion {
			continue
		}
		i := slices.IndexFunc(groups, func(group []*Workload) bool { return w.VM != nil || sameImages(w.Pod, group[0].Pod) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	for _, group := range groups {
		if len(group) > 1 {
			subject := owner.Kind + " " + group[0].Namespace.Name + "/" + owner.Name
			b.newTerm(Term{Kind: Duplicates, Topology: b.topologies.get(eachNode), Subject: subject, DeclaredBy: group, Members: group})
		}
	}
}

func sameImages(x, y *object.Pod) bool {
	if len(x.Spec.Containers) != len(y.Spec.Containers) {
		return false
	}
	for i := range x.Spec.Containers {
		if x.Spec.Containers[i].Image != y.Spec.Containers[i].Image {
			return false
		}
	}
	return true
}
