package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

const (
	defaultBandwidthMiB = 1024
	// migrationSetUp is the time to start the target pod and hand the VM over.
	migrationSetUp = 10 * time.Second
	// These three are KubeVirt's own.
	unschedulableTimeout = 5 * time.Minute
	progressTimeout      = 150 * time.Second
	keptMigrations       = 5
	// evacuationRetry stands for KubeVirt's back-off after a failed evacuation.
	evacuationRetry = 5 * time.Minute
)

// migration is a VirtualMachineInstanceMigration and its progress.
type migration struct {
	*virtv1.VirtualMachineInstanceMigration
	vm   *workload
	from *host
	// target is nil until the migration has a slot.
	target *pod
	ours   bool
	// expected is where our plan means the VM to go.
	expected *host
	// since is when the migration entered its phase.
	since time.Duration
}

func (m *migration) enter(phase virtv1.VirtualMachineInstanceMigrationPhase, now time.Duration) {
	m.VirtualMachineInstanceMigration = m.DeepCopy()
	m.Status.Phase, m.since = phase, now
	m.Status.MigrationState = nil
	if state := m.vm.vmi.Status.MigrationState; state != nil && state.MigrationUID == m.UID {
		m.Status.MigrationState = state
	}
}

func (m *migration) holdsSlot() bool { return m.target != nil && !m.IsFinal() }

func (wl *workload) editVMI(change func(*virtv1.VirtualMachineInstance)) {
	wl.vmi, wl.vmiAsRead = wl.vmi.DeepCopy(), nil
	change(wl.vmi)
}

func (wl *workload) readVMI() *object.VMI {
	if wl.vmiAsRead == nil {
		wl.vmiAsRead = object.NewVMI(wl.vmi)
	}
	return wl.vmiAsRead
}

// migrate creates a migration, pinned to a host unless that is nil or KubeVirt is too old.
func (w *World) migrate(wl *workload, to *host) *migration {
	obj := &virtv1.VirtualMachineInstanceMigration{ObjectMeta: w.meta(wl.Namespace, fmt.Sprintf("%s-%05d", wl.name, w.serial))}
	obj.Labels = map[string]string{virtv1.MigrationSelectorLabel: wl.name}
	obj.Spec.VMIName = wl.name
	if to != nil && w.kubeVirt.pins() {
		obj.Spec.AddedNodeSelector = to.pin()
	}
	obj.Status.Phase = virtv1.MigrationPending
	wl.migration = &migration{VirtualMachineInstanceMigration: obj, vm: wl, from: wl.pod.host, since: w.now}
	w.migrations = append(w.migrations, wl.migration)
	return wl.migration
}

// startOthersWork begins the migrations and evacuations that are not ours.
func (w *World) startOthersWork(wl *workload) {
	if wl.vm == nil {
		return
	}
	if wl.vm.MigratingTo != "" {
		w.migrate(wl, w.host(wl.vm.MigratingTo))
	}
	if wl.awaitsEvacuation() {
		w.after(wl.vm.EvacuatedIn.Duration, func() { w.evacuate(wl) })
	}
}

// awaitsEvacuation reports whether the VM is marked, and KubeVirt will migrate it.
func (wl *workload) awaitsEvacuation() bool {
	if wl.vm == nil || wl.vmi.Status.EvacuationNodeName == "" || wl.vm.NotMigratable != "" {
		return false
	}
	return wl.vm.EvictionStrategy == virtv1.EvictionStrategyLiveMigrate || wl.vm.EvictionStrategy == virtv1.EvictionStrategyLiveMigrateIfPossible
}

func (w *World) evacuate(wl *workload) {
	if !wl.awaitsEvacuation() {
		return
	}
	if wl.migration == nil {
		w.migrate(wl, nil).Annotations = map[string]string{virtv1.EvacuationMigrationAnnotation: wl.pod.host.Name}
	}
	w.after(evacuationRetry, func() { w.evacuate(wl) })
}

func (w *World) slotIsFree(from *host) bool {
	all := count(w.migrations, (*migration).holdsSlot)
	outbound := count(w.migrations, func(m *migration) bool { return m.from == from && m.holdsSlot() })
	return all < int(w.kubeVirt.PerCluster) && outbound < int(w.kubeVirt.PerNode)
}

func (w *World) reconcileMigrations() {
	for _, m := range w.migrations {
		if m.Status.Phase == virtv1.MigrationPending && !m.vm.vm.Stalls && w.slotIsFree(m.from) && w.quotaAdmits(m.vm.pod) {
			w.createTarget(m)
		}
		if m.Status.Phase == virtv1.MigrationScheduling {
			if h := w.schedule(m.target); h != nil {
				w.copyMemory(m, h)
			}
		}
	}
}

func (w *World) createTarget(m *migration) {
	m.target = w.renderTarget(m.vm, m.from, m.Spec.AddedNodeSelector)
	m.target.Labels[virtv1.MigrationJobLabel] = string(m.UID)
	m.enter(virtv1.MigrationScheduling, w.now)
	w.after(unschedulableTimeout, func() {
		if m.Status.Phase == virtv1.MigrationScheduling {
			w.end(m, virtv1.MigrationFailed)
		}
	})
}

func (w *World) copyMemory(m *migration, to *host) {
	wl := m.vm
	m.target.bind(to)
	m.target.run(w.stamp(w.now))
	wl.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
			MigrationUID: m.UID, Mode: virtv1.MigrationPreCopy, StartTimestamp: new(w.stamp(w.now)),
			SourceNode: m.from.Name, SourcePod: wl.pod.Name, TargetNode: to.Name, TargetPod: m.target.Name,
		}
	})
	m.enter(virtv1.MigrationRunning, w.now)

	headway := float64(cmp.Or(w.kubeVirt.BandwidthMiB, defaultBandwidthMiB)) - wl.vm.DirtyMiB
	if headway <= 0 {
		w.after(progressTimeout, func() { w.fail(m, "the migration made no progress") })
		return
	}
	w.after(migrationSetUp+time.Duration(wl.UsedGiB*(gib/mib)/headway)*time.Second, func() {
		if wl.failures < wl.vm.Failures {
			wl.failures++
			w.fail(m, "the connection to the target was lost")
		} else {
			w.handOver(m)
		}
	})
}

func (w *World) handOver(m *migration) {
	wl := m.vm
	w.migrated = append(w.migrated, Migrated{
		VM: types.NamespacedName{Namespace: wl.Namespace, Name: wl.name}, From: m.from.Name, To: m.target.host.Name,
		GiB: wl.UsedGiB, Started: m.since, Ended: w.now,
	})
	wl.pod.finish(corev1.PodSucceeded)
	wl.pod = m.target
	wl.arrive(w.now)
	wl.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Labels[virtv1.NodeNameLabel] = wl.pod.host.Name
		vmi.Status.NodeName, vmi.Status.EvacuationNodeName = wl.pod.host.Name, ""
		vmi.Status.MigrationState.Completed, vmi.Status.MigrationState.EndTimestamp = true, new(w.stamp(w.now))
	})
	if m.ours {
		wl.left = append(wl.left, m.from)
	} else {
		w.loadChanged()
	}
	w.end(m, virtv1.MigrationSucceeded)
}

func (w *World) fail(m *migration, reason string) {
	m.target.finish(corev1.PodFailed)
	m.vm.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		state := vmi.Status.MigrationState
		state.Completed, state.Failed, state.FailureReason, state.EndTimestamp = true, true, reason, new(w.stamp(w.now))
	})
	w.end(m, virtv1.MigrationFailed)
}

// end finishes a migration, and collects the VM's oldest if it has too many.
func (w *World) end(m *migration, phase virtv1.VirtualMachineInstanceMigrationPhase) {
	m.enter(phase, w.now)
	m.vm.migration = nil
	sameVM := func(other *migration) bool { return other.vm == m.vm }
	if count(w.migrations, sameVM) > keptMigrations {
		w.forget(find(w.migrations, sameVM))
	}
}

// cancel deletes a migration that has not been handed off.
func (w *World) cancel(m *migration) {
	w.end(m, virtv1.MigrationFailed)
	w.forget(m)
	w.reconcile()
}

func (w *World) forget(m *migration) {
	w.migrations = slices.DeleteFunc(w.migrations, func(other *migration) bool { return other == m })
}

// rememberMigration makes a VM that is about to run on h look as if a pinned migration had brought it there.
func (w *World) rememberMigration(wl *workload, h *host, ended time.Duration) {
	from := cmp.Or(find(w.hosts, func(other *host) bool { return other != h }), h)
	w.now = ended - time.Minute
	defer func() { w.now = longAgo }()
	wl.pod.bind(from)
	m := w.migrate(wl, h)
	wl.pod.finish(corev1.PodSucceeded)
	wl.pod = w.renderTarget(wl, h, m.Spec.AddedNodeSelector)
	wl.pod.Labels[virtv1.MigrationJobLabel] = string(m.UID)
	wl.vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
		MigrationUID: m.UID, SourceNode: from.Name, TargetNode: h.Name, TargetPod: wl.pod.Name,
		StartTimestamp: new(w.stamp(w.now)), EndTimestamp: new(w.stamp(ended)), Completed: true,
	}
	w.end(m, virtv1.MigrationSucceeded)
}
