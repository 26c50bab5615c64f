package sim

import (
	"fmt"
	"time"
)

// pastKubeVirtLimits counts every unfinished migration, and every evacuation that is about to become one.
// It leaves out one that has been Pending for over ten minutes and does not take a slot that is free.
func (j *judge) pastKubeVirtLimits(s step) string {
	if s.vm == nil {
		return ""
	}
	stalled := func(wl *workload) bool {
		m := wl.migration
		return m != nil && m.target == nil && j.virt.slotIsFree(m.from) && j.clock.time().Sub(m.CreationTimestamp.Time) > 10*time.Minute
	}
	inFlight := func(wl *workload) bool { return (wl.migration != nil || wl.awaitsEvacuation()) && !stalled(wl) }
	// Those that wait behind a stuck migration could not use the slot that is taken to unblock it.
	if stuck := j.store.workload(s.Room.Namespace, s.Room.Name); stuck != nil && j.virt.slotIsFree(s.from) {
		return ""
	}
	if n := count(j.store.workloads, inFlight); n >= int(j.virt.config.PerCluster) {
		return fmt.Sprintf("%d migrations are in flight", n)
	}
	if n := count(j.store.workloads, func(wl *workload) bool { return wl.pod.host == s.from && inFlight(wl) }); n >= int(j.virt.config.PerNode) {
		return fmt.Sprintf("%d migrations are leaving the host", n)
	}
	waiting := find(j.store.workloads, func(wl *workload) bool {
		return wl.awaitsEvacuation() && (wl.migration == nil || wl.migration.target == nil) && !j.virt.slotIsFree(wl.pod.host)
	})
	if waiting != nil {
		return "the evacuation of " + waiting.name + " waits for a slot"
	}
	return ""
}

// pastPolicyLimits takes the moves that start at one instant for a wave.
func (j *judge) pastPolicyLimits(s step) string {
	wave := j.watch.started[len(j.watch.started)-count(j.watch.started, func(o Started) bool { return o.At == j.clock.now }):]
	full := func(limit *int, counts func(Started) bool) bool { return limit != nil && count(wave, counts) >= *limit }
	limits := j.watch.policy.Limits
	if full(limits.Total, func(Started) bool { return true }) ||
		full(limits.PerNode, func(o Started) bool { return o.From == s.From }) ||
		full(limits.PerNamespace, func(o Started) bool { return o.Namespace == s.pod.Namespace }) {
		return "the wave is at the policy's limit"
	}
	return ""
}
