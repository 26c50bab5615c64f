package sandbox_test

import (
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

// drainedDestination drains the destination of a migration in each phase, as kubectl does: it
// cordons the node, and evicts its pods until they are gone. KubeVirt never looks at the cordon.
func drainedDestination(r rig) {
	r.run("Pending: the target pod cannot be scheduled", drainedBeforeTheTarget)
	for _, in := range unfinishedPhases[1:] {
		name := strings.ToLower(string(in))
		r.run(fmt.Sprint(in, ", None: the migration fails"), func(r rig) { targetIsEvicted(r, "unguarded-"+name, in) })
		r.run(fmt.Sprint(in, ", External: the VM lands and is lost"), func(r rig) {
			vm := r.boot(sandbox.NodePool{Cluster: name, Hosts: []string{"host-01"}}.VMs()[0])
			landsOnTheDrainedHost(r, vm, in)
			r.await("Cluster API to delete the VMI", func() bool { return r.stopped(vm) && r.KubeVirt.VMI(vm) == nil })
		})
	}
	r.run("Running, LiveMigrate: the VM lands and moves again", func(r rig) {
		vm := r.boot(sandbox.VM{Name: "twice", Eviction: "LiveMigrate"})
		landsOnTheDrainedHost(r, vm, "Running")
		equal(r, "the evacuation's source", r.evacuated(vm).From, "host-02")
	})
	r.run("Running, with the drain taint: the VM lands and moves again", func(r rig) {
		vm := r.boot(sandbox.VM{Name: "tainted", Eviction: "LiveMigrate"})
		m := r.hold(vm, "host-02", "Running")
		r.editHost("host-02", "taints", drainTaints)
		r.KubeVirt.Release(vm)
		r.reaches(m, "Succeeded")
		equal(r, "the evacuation's source", r.evacuated(vm).From, "host-02")
	})
}

func drainedBeforeTheTarget(r rig) {
	vm := r.boot(sandbox.VM{Name: "early"})
	m := r.hold(vm, "host-02", "Pending")
	r.editHost("host-02", "unschedulable", "true")
	r.letControllerWork("while-cordoned") // the scheduler has seen the cordon by then
	r.KubeVirt.Release(vm)
	r.await("the scheduler to refuse the target", func() bool { return r.record(m).Unschedulable })
	r.reaches(m, "Scheduling")
	r.editHost("host-02", "unschedulable", "false")
	r.reaches(m, "Succeeded")
}

func targetIsEvicted(r rig, name string, in phase) {
	vm := r.boot(sandbox.VM{Name: name, Eviction: "None"})
	m := r.hold(vm, "host-02", in)
	r.editHost("host-02", "unschedulable", "true")
	r.must(r.evict(r.pod(vm.Namespace, r.record(m).TargetPod)))
	r.reaches(m, "Failed")
	all := phasesOf(r.finalized(m))
	equal(r, "its last phases", all[len(all)-2:], []phase{in, "Failed"})
	r.awaitLaunchers(vm, "host-01 Running")
	r.runsOn(vm, "host-01")
	if in == "Scheduling" || in == "Scheduled" {
		equal(r, "the VMI's state", r.vmi(vm).Status.MigrationState, nil)
		return
	}
	r.await("the VMI to tell of the failure", func() bool { return r.vmi(vm).Status.MigrationState.Failed })
	if in == "PreparingTarget" {
		equal(r, "virt-controller's reason", r.vmi(vm).Status.MigrationState.FailureReason, byVersion(r, "", "v1.9", "Target pod is down"))
	}
}

// landsOnTheDrainedHost ends with the drain's next eviction, which marks the VM.
func landsOnTheDrainedHost(r rig, vm key, in phase) {
	m := r.hold(vm, "host-02", in)
	r.editHost("host-02", "unschedulable", "true")
	target := r.pod(vm.Namespace, r.record(m).TargetPod)
	r.refused(r.evict(target), 429, "", "Eviction request for target Pod")
	equal(r, "the mark", r.vmi(vm).Status.EvacuationNodeName, "")
	r.KubeVirt.Release(vm)
	r.reaches(m, "Succeeded")
	r.runsOn(vm, "host-02")
	r.refused(r.evict(target), 429, "", "Eviction triggered evacuation")
}
