package sandbox_test

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

var unfinishedPhases = []phase{"Pending", "Scheduling", "Scheduled", "PreparingTarget", "TargetReady", "Running"}

func phasesOf(m *migration) (all []phase) {
	for _, transition := range m.Status.PhaseTransitionTimestamps {
		all = append(all, transition.Phase)
	}
	return all
}

// account is what the program reads of a migrationState.
type account struct {
	SourceNode, TargetNode            string
	Started, Ended, Completed, Failed bool
}

func accountOf(state *virtv1.VirtualMachineInstanceMigrationState) account {
	if state == nil {
		return account{}
	}
	return account{state.SourceNode, state.TargetNode, state.StartTimestamp != nil, state.EndTimestamp != nil, state.Completed, state.Failed}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// finalized returns a migration once KubeVirt has released it.
func (r rig) finalized(m *migration) (got *migration) {
	r.t.Helper()
	r.await("the finalizer to go", func() bool {
		got = r.get(m)
		return len(got.Finalizers) == 0
	})
	return got
}

func phases(r rig) {
	vm := r.boot(sandbox.VM{Name: "mover", Labels: map[string]string{"app": "shop"}})
	source := r.KubeVirt.Launcher(vm)
	m := r.hold(vm, "host-02", "Pending")
	handedOff := account{SourceNode: "host-01", TargetNode: "host-02"}
	both := []string{"host-01 Running", "host-02 Running"}
	for _, want := range []struct {
		phase     phase
		onVMI     account
		launchers []string
	}{
		{"Pending", account{}, []string{"host-01 Running"}},
		{"Scheduling", account{}, []string{"host-01 Running", "host-02 Pending"}},
		{"Scheduled", account{}, both},
		{"PreparingTarget", handedOff, both},
		{"TargetReady", handedOff, both},
		{"Running", account{SourceNode: "host-01", TargetNode: "host-02", Started: true}, both},
	} {
		r.KubeVirt.Inject(vm, holds[want.phase])
		r.reaches(m, want.phase)
		r.awaitLaunchers(vm, want.launchers...)
		equal(r, string(want.phase)+": the VMI's state", accountOf(r.vmi(vm).Status.MigrationState), want.onVMI)
		equal(r, string(want.phase)+": its own state", r.get(m).Status.MigrationState, &virtv1.VirtualMachineInstanceMigrationState{SourcePod: source.Name})
	}
	target := r.pod(vm.Namespace, r.record(m).TargetPod)
	checkTargetMarks(r, target, r.vmi(vm), m)

	r.KubeVirt.Release(vm)
	record := r.reaches(m, "Succeeded")
	equal(r, "the record", []string{record.From, record.Asked, record.To}, []string{"host-01", "host-02", "host-02"})
	done, vmi := r.finalized(m), r.vmi(vm)
	landed := account{SourceNode: "host-01", TargetNode: "host-02", Started: true, Ended: true, Completed: true}
	equal(r, "phases", phasesOf(done), []phase{"Pending", "Scheduling", "Scheduled", "PreparingTarget", "TargetReady", "Running", "Succeeded"})
	equal(r, "both states", []account{accountOf(done.Status.MigrationState), accountOf(vmi.Status.MigrationState)}, []account{landed, landed})
	equal(r, "the VMI's labels", vmi.Labels, map[string]string{"app": "shop", "kubevirt.io/nodeName": "host-02"})
	r.runsOn(vm, "host-02")
	r.awaitLaunchers(vm, "host-01 Succeeded", "host-02 Running")
	r.await("the target pod to be Ready, and to name its node", func() bool {
		pod := r.pod(vm.Namespace, target.Name)
		return isReady(pod) && pod.Labels["kubevirt.io/nodeName"] == "host-02"
	})
}

func checkTargetMarks(r rig, target *corev1.Pod, vmi *virtv1.VirtualMachineInstance, m *migration) {
	for label, want := range map[string]string{
		"app": "shop", "kubevirt.io": "virt-launcher", "kubevirt.io/nodeName": "host-01",
		"kubevirt.io/created-by": string(vmi.UID), "kubevirt.io/migrationJobUID": string(m.UID),
	} {
		equal(r, "the target's label "+label, target.Labels[label], want)
	}
	equal(r, "its annotations", []string{target.Annotations["kubevirt.io/domain"], target.Annotations["kubevirt.io/migrationJobName"]}, []string{"mover", m.Name})
	equal(r, "it is the VMI's", metav1.IsControlledBy(target, vmi), true)
	equal(r, "it is Ready before the guest arrives", isReady(target), false)
	equal(r, "its anti-affinity", target.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, []corev1.PodAffinityTerm{{
		TopologyKey: "kubernetes.io/hostname", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubevirt.io/created-by": string(vmi.UID)}},
	}})
	equal(r, "the VMI's target label", vmi.Labels["kubevirt.io/migrationTargetNodeName"], "host-02")
}

func failureLeavesTheVM(r rig) {
	vm := r.boot(sandbox.VM{Name: "unlucky"})
	r.KubeVirt.Inject(vm, kubevirt.Fail)
	m := r.migrate(vm, "host-02")
	equal(r, "the record's reason", r.reaches(m, "Failed").Failure, "the connection to the target was lost")
	state := r.finalized(m).Status.MigrationState
	equal(r, "its state", accountOf(state), account{SourceNode: "host-01", TargetNode: "host-02", Started: true, Ended: true, Completed: true, Failed: true})
	equal(r, "its reason", state.FailureReason, "the connection to the target was lost")
	r.runsOn(vm, "host-01")
	r.awaitLaunchers(vm, "host-01 Running", "host-02 Failed")

	// Only KubeVirt's own migrations back off.
	r.KubeVirt.Release(vm)
	r.reaches(r.migrate(vm, "host-03"), "Succeeded")
}

func addedSelector(r rig) {
	vms := r.bootAll(sandbox.VM{Name: "pinned"}, sandbox.VM{Name: "choosy", Mutate: func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Spec.NodeSelector = map[string]string{"kubernetes.io/os": "linux"}
	}})
	selectorOf := func(m *migration) map[string]string {
		return r.pod(m.Namespace, r.reaches(m, "Succeeded").TargetPod).Spec.NodeSelector
	}

	// The pin stays on its pod, and does not reach the next one.
	equal(r, "the pin", selectorOf(r.migrate(vms[0], "host-03"))["kubernetes.io/hostname"], "host-03")
	equal(r, "the VMI's selector", r.vmi(vms[0]).Spec.NodeSelector, nil)
	equal(r, "the next pod's pin", selectorOf(r.migrate(vms[0], ""))["kubernetes.io/hostname"], "")

	got := selectorOf(r.migrateWith(vms[1], nil, map[string]string{
		"kubernetes.io/hostname": "host-02", "kubernetes.io/os": "windows", "kubevirt.io/schedulable": "false",
		"cpu-model-migration.node.kubevirt.io/Skylake-Server": "false",
	}))
	equal(r, "a selector with collisions", got, map[string]string{
		"kubernetes.io/hostname": "host-02", "kubernetes.io/os": "linux", "kubevirt.io/schedulable": "true", "kubernetes.io/arch": "amd64",
		"cpu-model-migration.node.kubevirt.io/Skylake-Server": "true", "cpu-vendor.node.kubevirt.io/Intel": "true",
		"machine-type.node.kubevirt.io/pc-q35-rhel9.8.0": "true",
	})
}

func timeOuts(r rig) {
	const unschedulable, pending = "kubevirt.io/migrationUnschedulablePodTimeoutSeconds", "kubevirt.io/migrationPendingPodTimeoutSeconds"
	vms := r.bootAll(sandbox.VM{Name: "intel"}, sandbox.VM{Name: "slow-start"},
		sandbox.VM{Name: "bound", Host: "host-02"}, sandbox.VM{Name: "podless", Host: "host-02"})
	r.KubeVirt.Inject(vms[1], kubevirt.HoldScheduling)
	r.KubeVirt.Inject(vms[2], kubevirt.HoldScheduling)
	r.KubeVirt.Inject(vms[3], kubevirt.HoldPending)
	bound := r.migrateWith(vms[2], map[string]string{unschedulable: "1"}, nil)
	podless := r.migrateWith(vms[3], map[string]string{unschedulable: "1", pending: "1"}, nil)
	r.reaches(bound, "Scheduling")
	for i, m := range []*migration{
		r.migrateWith(vms[0], map[string]string{unschedulable: "2"}, map[string]string{"kubernetes.io/hostname": "amd"}),
		r.migrateWith(vms[1], map[string]string{pending: "2"}, nil),
	} {
		equal(r, "refused by the scheduler", r.reaches(m, "Failed").Unschedulable, i == 0)
		equal(r, "phases", phasesOf(r.finalized(m)), []phase{"Pending", "Scheduling", "Failed"})
		equal(r, "the VMI's state", r.vmi(vms[i]).Status.MigrationState, nil)
		r.awaitLaunchers(vms[i], "host-01 Running")
	}
	// Their time has passed too, but does not count.
	equal(r, "the others", []phase{r.get(bound).Status.Phase, r.get(podless).Status.Phase}, []phase{"Scheduling", "Pending"})
	r.KubeVirt.Release(vms[2])
	r.KubeVirt.Release(vms[3])
	r.reaches(bound, "Succeeded")
	r.reaches(podless, "Succeeded")
}

func cancelling(r rig) {
	vm := r.boot(sandbox.VM{Name: "hesitant"})
	for _, in := range []phase{"Pending", "Scheduling", "Scheduled"} {
		r.run("in "+string(in), func(r rig) {
			m := r.hold(vm, "host-02", in)
			r.delete(m)
			record := r.reaches(m, "Failed")
			equal(r, "cancelled and aborted", []bool{record.Cancelled, record.Aborted}, []bool{true, false})
			r.await("the migration to go", func() bool { return r.get(m) == nil })
			r.awaitLaunchers(vm, "host-01 Running")
			equal(r, "the VMI's state", r.vmi(vm).Status.MigrationState, nil)
		})
	}
	for _, in := range []phase{"PreparingTarget", "TargetReady", "Running"} {
		r.run("in "+string(in), func(r rig) {
			m := r.hold(vm, "host-02", in)
			r.delete(m)
			if in != "Running" {
				// The abort waits for the copy to begin.
				r.await("its condition", func() bool { return slices.Equal(r.conditions(m), []string{"migrationAbortRequested"}) })
				equal(r, "its phase", r.get(m).Status.Phase, in)
				equal(r, "abortRequested", r.vmi(vm).Status.MigrationState.AbortRequested, false)
				r.KubeVirt.Inject(vm, kubevirt.HoldRunning)
			}
			record := r.reaches(m, "Failed")
			equal(r, "cancelled and aborted", []bool{record.Cancelled, record.Aborted}, []bool{true, true})
			r.await("the migration to go", func() bool { return r.get(m) == nil })
			state := r.vmi(vm).Status.MigrationState
			equal(r, "abortRequested and failed", []bool{state.AbortRequested, state.Failed}, []bool{true, true})
			r.runsOn(vm, "host-01")
		})
	}
}

func apiServerRestarts(r rig) {
	vm := r.boot(sandbox.VM{Name: "patient"})
	m := r.hold(vm, "host-02", "Running")
	r.must(r.ControlPlane.RestartAPIServer(r.t.Context()))
	r.KubeVirt.Release(vm)
	r.reaches(m, "Succeeded")
}

// pausedVM is not Ready on either host, and migrates all the same.
func pausedVM(r rig) {
	vm := r.boot(sandbox.VM{Name: "asleep"})
	ready := func() bool { return kubevirt.HasCondition(r.vmi(vm), "Ready") }
	r.must(r.KubeVirt.SetStatus(r.t.Context(), vm, func(status *virtv1.VirtualMachineInstanceStatus) {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: "Paused", Status: "True"})
	}))
	r.await("the VM not to be Ready", func() bool { return !ready() })

	r.reaches(r.migrate(vm, "host-02"), "Succeeded")
	r.runsOn(vm, "host-02")
	r.awaitLaunchers(vm, "host-01 Succeeded", "host-02 Running")
	equal(r, "Paused and Ready", []bool{kubevirt.HasCondition(r.vmi(vm), "Paused"), ready()}, []bool{true, false})

	r.must(r.KubeVirt.SetStatus(r.t.Context(), vm, func(status *virtv1.VirtualMachineInstanceStatus) {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c virtv1.VirtualMachineInstanceCondition) bool { return c.Type == "Paused" })
	}))
	r.await("the VM to be Ready", ready)
}
