package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// misfit judges a VM without its pin, which would hide hard skew from the scheduler.
func (j *judge) misfit(s step) string {
	// A replacement that has been given up holds no room any more.
	p, l := s.pod, slices.DeleteFunc(j.store.expected(), func(at placement) bool {
		return at.pod.host == nil && j.age(at.pod.owner) >= replacementTimeout
	})
	if s.vm != nil {
		p = j.render.targetPod(s.workload, s.from, nil)
		if !j.store.quotaAdmits(p) {
			return "the quota has no room for the target pod"
		}
	} else {
		l = l.without(s.workload)
	}
	if s.to.Cordoned || s.to.NotReady {
		return "the destination is cordoned or not Ready"
	}
	if why := cmp.Or(l.refusal(p, s.to), j.skewAfter(s, p)); why != "" {
		return why
	}
	couldPreempt := slices.ContainsFunc(l, func(at placement) bool {
		return at.host == s.to && at.pod.owner.vm != nil && at.pod.owner.Priority < s.Priority
	})
	if why := l.shortage(p, s.to, 2); couldPreempt && why != "" {
		return "it could preempt a VM, and twice over there is " + why
	}
	return ""
}

// skewAfter leaves drained hosts out of a pinned VM's spread. Counted as empty, they would forbid
// their own drain, and the scheduler sees only the pinned host.
func (j *judge) skewAfter(s step, p *pod) string {
	hosts, l := j.store.hosts, j.store.settled().without(s.workload)
	if s.vm != nil && !s.Unpinned {
		hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.drained })
		l = slices.DeleteFunc(l, func(at placement) bool { return at.host != nil && at.host.drained })
	}
	return l.skewRefusal(p, s.to, hosts)
}

// aboveCeiling judges by true use, so only where the planner could have known it.
func (j *judge) aboveCeiling(s step) string {
	if j.metrics.NoWorkloads {
		return ""
	}
	used, busy, steady := s.UsedGiB, s.to.Busy+s.busy.at(j.clock.now), len(s.busy) == 1
	for _, at := range j.store.settled() {
		if wl := at.pod.owner; at.host == s.to {
			used, busy, steady = used+wl.UsedGiB, busy+wl.busy.at(j.clock.now), steady && len(wl.busy) == 1
		}
	}
	ceilings := j.watch.policy.Ceilings
	if share := used / s.to.MemoryGiB; share > ceilings.Memory+rounding {
		return fmt.Sprintf("memory use would reach %.1f%%", 100*share)
	}
	// A saturated source hides how much the workload wants.
	known := steady && !j.metrics.Absent && s.from.Fault == "" && s.to.Fault == "" && !s.from.wasSaturated()
	if share := busy / s.to.Cores; known && !s.urgent() && share > ceilings.CPU+rounding {
		return fmt.Sprintf("CPU use would reach %.1f%%", 100*share)
	}
	return ""
}

func (h *host) wasSaturated() bool {
	return slices.ContainsFunc(h.cpu, func(p point) bool { return p.value == 1 })
}
