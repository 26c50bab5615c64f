package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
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

// virtController is the model of KubeVirt: it boots, migrates and evacuates VMs.
type virtController struct {
	config    KubeVirt
	clock     *clock
	store     *store
	render    *renderer
	scheduler *scheduler

	// migrated holds every migration that has succeeded, whoever asked for it.
	migrated []Migrated
}

// migrate creates a migration, pinned to a host unless that is nil or KubeVirt is too old.
func (c *virtController) migrate(wl *workload, to *host) *migration {
	obj := &virtv1.VirtualMachineInstanceMigration{ObjectMeta: c.render.meta(wl.Namespace, fmt.Sprintf("%s-%05d", wl.name, c.render.serial))}
	obj.Labels = map[string]string{virtv1.MigrationSelectorLabel: wl.name}
	obj.Spec.VMIName = wl.name
	if to != nil && c.config.pins() {
		obj.Spec.AddedNodeSelector = to.pin()
	}
	obj.Status.Phase = virtv1.MigrationPending
	wl.migration = &migration{VirtualMachineInstanceMigration: obj, vm: wl, from: wl.pod.host, since: c.clock.now}
	c.store.migrations = append(c.store.migrations, wl.migration)
	return wl.migration
}

// startOthersWork begins the migrations and evacuations that are not ours.
func (c *virtController) startOthersWork(wl *workload) {
	if wl.vm == nil {
		return
	}
	if wl.vm.MigratingTo != "" {
		c.migrate(wl, c.store.host(wl.vm.MigratingTo))
	}
	if wl.awaitsEvacuation() {
		c.clock.after(wl.vm.EvacuatedIn.Duration, func() { c.evacuate(wl) })
	}
}

func (c *virtController) evacuate(wl *workload) {
	if !wl.awaitsEvacuation() {
		return
	}
	if wl.migration == nil {
		c.migrate(wl, nil).Annotations = map[string]string{virtv1.EvacuationMigrationAnnotation: wl.pod.host.Name}
	}
	c.clock.after(evacuationRetry, func() { c.evacuate(wl) })
}

func (c *virtController) slotIsFree(from *host) bool {
	all := count(c.store.migrations, (*migration).holdsSlot)
	outbound := count(c.store.migrations, func(m *migration) bool { return m.from == from && m.holdsSlot() })
	return all < int(c.config.PerCluster) && outbound < int(c.config.PerNode)
}

func (c *virtController) reconcile() {
	for _, m := range c.store.migrations {
		if m.Status.Phase == virtv1.MigrationPending && !m.vm.vm.Stalls && c.slotIsFree(m.from) && c.store.quotaAdmits(m.vm.pod) {
			c.createTarget(m)
		}
		if m.Status.Phase == virtv1.MigrationScheduling {
			if h := c.scheduler.schedule(m.target); h != nil {
				c.copyMemory(m, h)
			} else {
				m.target.refuse(stamp(c.clock.now))
			}
		}
	}
	c.startPending()
}

func (c *virtController) createTarget(m *migration) {
	m.target = c.render.targetPod(m.vm, m.from, m.Spec.AddedNodeSelector)
	m.target.Labels[virtv1.MigrationJobLabel] = string(m.UID)
	m.enter(virtv1.MigrationScheduling, c.clock.now)
	c.clock.after(unschedulableTimeout, func() {
		if m.Status.Phase == virtv1.MigrationScheduling {
			c.end(m, virtv1.MigrationFailed)
		}
	})
}

func (c *virtController) copyMemory(m *migration, to *host) {
	wl := m.vm
	m.target.bind(to)
	m.target.run(stamp(c.clock.now))
	wl.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
			MigrationUID: m.UID, Mode: virtv1.MigrationPreCopy, StartTimestamp: new(stamp(c.clock.now)),
			SourceNode: m.from.Name, SourcePod: wl.pod.Name, TargetNode: to.Name, TargetPod: m.target.Name,
		}
	})
	m.enter(virtv1.MigrationRunning, c.clock.now)

	headway := float64(cmp.Or(c.config.BandwidthMiB, defaultBandwidthMiB)) - wl.vm.DirtyMiB
	if headway <= 0 {
		c.clock.after(progressTimeout, func() { c.fail(m, "the migration made no progress") })
		return
	}
	c.clock.after(migrationSetUp+time.Duration(wl.UsedGiB*(gib/mib)/headway)*time.Second, func() {
		if wl.failures < wl.vm.Failures {
			wl.failures++
			c.fail(m, "the connection to the target was lost")
		} else {
			c.handOver(m)
		}
	})
}

func (c *virtController) handOver(m *migration) {
	wl := m.vm
	c.migrated = append(c.migrated, Migrated{
		VM: types.NamespacedName{Namespace: wl.Namespace, Name: wl.name}, From: m.from.Name, To: m.target.host.Name,
		GiB: wl.UsedGiB, Started: m.since, Ended: c.clock.now,
	})
	wl.pod.finish(corev1.PodSucceeded)
	wl.pod = m.target
	wl.arrive(c.clock.now)
	wl.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Labels[virtv1.NodeNameLabel] = wl.pod.host.Name
		vmi.Status.NodeName, vmi.Status.EvacuationNodeName = wl.pod.host.Name, ""
		vmi.Status.MigrationState.Completed, vmi.Status.MigrationState.EndTimestamp = true, new(stamp(c.clock.now))
	})
	if m.ours {
		wl.left = append(wl.left, m.from)
	} else {
		c.store.loadChanged()
	}
	c.end(m, virtv1.MigrationSucceeded)
}

func (c *virtController) fail(m *migration, reason string) {
	m.target.finish(corev1.PodFailed)
	m.vm.editVMI(func(vmi *virtv1.VirtualMachineInstance) {
		state := vmi.Status.MigrationState
		state.Completed, state.Failed, state.FailureReason, state.EndTimestamp = true, true, reason, new(stamp(c.clock.now))
	})
	c.end(m, virtv1.MigrationFailed)
}

// end finishes a migration, and collects the VM's oldest if it has too many.
func (c *virtController) end(m *migration, phase virtv1.VirtualMachineInstanceMigrationPhase) {
	m.enter(phase, c.clock.now)
	m.vm.migration = nil
	sameVM := func(other *migration) bool { return other.vm == m.vm }
	if count(c.store.migrations, sameVM) > keptMigrations {
		c.forget(find(c.store.migrations, sameVM))
	}
}

// cancel deletes a migration that has not been handed off.
func (c *virtController) cancel(m *migration) {
	c.end(m, virtv1.MigrationFailed)
	c.forget(m)
}

func (c *virtController) forget(m *migration) {
	c.store.migrations = slices.DeleteFunc(c.store.migrations, func(other *migration) bool { return other == m })
}

// boot gives a VM its VMI and its launcher.
func (c *virtController) boot(wl *workload, h *host) {
	wl.vmi = c.render.vmi(wl, h)
	wl.pod = c.render.launcher(wl)
	if ago := wl.vm.MigratedAgo.Duration; ago > 0 {
		c.rememberMigration(wl, h, -ago)
	}
}

// rememberMigration makes a VM that is about to run on h look as if a pinned migration had brought it there.
func (c *virtController) rememberMigration(wl *workload, h *host, ended time.Duration) {
	from := cmp.Or(find(c.store.hosts, func(other *host) bool { return other != h }), h)
	c.clock.now = ended - time.Minute
	defer func() { c.clock.now = longAgo }()
	wl.pod.bind(from)
	m := c.migrate(wl, h)
	wl.pod.finish(corev1.PodSucceeded)
	wl.pod = c.render.targetPod(wl, h, m.Spec.AddedNodeSelector)
	wl.pod.Labels[virtv1.MigrationJobLabel] = string(m.UID)
	wl.vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
		MigrationUID: m.UID, SourceNode: from.Name, TargetNode: h.Name, TargetPod: wl.pod.Name,
		StartTimestamp: new(stamp(c.clock.now)), EndTimestamp: new(stamp(ended)), Completed: true,
	}
	c.end(m, virtv1.MigrationSucceeded)
}
