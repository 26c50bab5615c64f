package sim

import (
	"cmp"
	"slices"
)

// layout says which pods are, or are to be counted, on which hosts.
type layout []placement

type placement struct {
	pod  *pod
	host *host
}

// scheduled is the layout that the scheduler sees.
func (st *store) scheduled() layout {
	var l layout
	for _, p := range st.livePods() {
		if p.host != nil {
			l = append(l, placement{p, p.host})
		}
	}
	return l
}

// expected is the scheduler's layout, with the pods that it has yet to place where they are meant to go.
func (st *store) expected() layout {
	l := st.scheduled()
	for _, wl := range st.workloads {
		if p := wl.pod; p.host == nil {
			l = append(l, placement{p, p.expected})
		}
	}
	return l
}

// settled has each workload once, where it will be when the moves under way have ended.
func (st *store) settled() layout {
	l := make(layout, len(st.workloads))
	for i, wl := range st.workloads {
		l[i] = placement{wl.pod, cmp.Or(wl.pod.host, wl.pod.expected)}
		if m := wl.migration; m != nil && m.target != nil {
			l[i].host = cmp.Or(m.target.host, m.expected, l[i].host)
		}
	}
	return l
}

func (l layout) without(wl *workload) layout {
	return slices.DeleteFunc(l, func(at placement) bool { return at.pod.owner == wl })
}
