package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// addPending creates a VM that has yet to be placed.
func (b *builder) addPending(wl *workload) {
	wl.vmi = b.render.vmi(wl, &host{})
	delete(wl.vmi.Labels, virtv1.NodeNameLabel)
	wl.vmi.Status = virtv1.VirtualMachineInstanceStatus{Phase: virtv1.Scheduling}
	wl.pod = b.render.launcher(wl)
	b.store.pending = append(b.store.pending, wl)
	if after := wl.vm.DeletedIn.Duration; after > 0 {
		b.clock.after(after-b.clock.now, func() {
			b.store.pending = slices.DeleteFunc(b.store.pending, func(other *workload) bool { return other == wl })
			b.store.loadChanged()
		})
	}
}

// startPending lets the scheduler try the Pending VMs, those of the highest priority first.
func (c *virtController) startPending() {
	slices.SortStableFunc(c.store.pending, func(a, b *workload) int { return cmp.Compare(b.Priority, a.Priority) })
	c.store.pending = slices.DeleteFunc(c.store.pending, func(wl *workload) bool {
		if c.clock.now < 0 {
			return false // the past is as it was described
		}
		h := c.scheduler.schedule(wl.pod)
		if h == nil {
			wl.pod.refuse(stamp(c.clock.now))
			return false
		}
		wl.pod.bind(h)
		wl.pod.run(stamp(c.clock.now))
		wl.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
			vmi.Labels[virtv1.NodeNameLabel] = h.Name
			vmi.Status = virtv1.VirtualMachineInstanceStatus{Phase: virtv1.Running, NodeName: h.Name, Conditions: wl.vm.conditions()}
		})
		wl.arrive(c.clock.now)
		c.store.workloads = append(c.store.workloads, wl)
		c.store.loadChanged()
		return true
	})
}

// refuse gives the pod the scheduler's condition, once.
func (p *pod) refuse(now metav1.Time) {
	if len(p.Status.Conditions) == 0 {
		p.edit(func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: now},
			}
		})
	}
}

// waitsForRoom reports whether the VM is Pending, or has a migration that the scheduler refuses.
func (st *store) waitsForRoom(namespace, name string) bool {
	wl := st.workload(namespace, name)
	return slices.ContainsFunc(st.pending, func(wl *workload) bool { return wl.name == name && wl.Namespace == namespace }) ||
		(wl != nil && wl.migration != nil && wl.migration.target != nil && wl.migration.target.host == nil)
}
