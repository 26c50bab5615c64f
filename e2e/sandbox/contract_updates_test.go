package sandbox_test

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func outdatedLaunchers(r rig) {
	vms := r.bootAll(sandbox.VM{Name: "by-hand"}, sandbox.VM{Name: "by-kubevirt"}, sandbox.VM{Name: "for-good", NotMigratable: true})
	isOutdated := func(vm key) bool {
		_, labelled := r.vmi(vm).Labels["kubevirt.io/outdatedLauncherImage"]
		return labelled
	}
	awaitCount := func(n int) {
		r.t.Helper()
		r.await(fmt.Sprint(n, " outdated VMs in the KubeVirt object"), func() bool {
			install, err := r.Virt.KubeVirts("kubevirt").Get(r.t.Context(), "kubevirt", metav1.GetOptions{})
			r.must(err)
			return ptr.Deref(install.Status.OutdatedVirtualMachineInstanceWorkloads, 0) == n
		})
	}
	r.must(r.KubeVirt.Upgrade(r.t.Context()))
	awaitCount(3)

	// By default nothing moves them, and anyone's migration updates one.
	r.reaches(r.migrate(vms[0], "host-02"), "Succeeded")
	awaitCount(2)
	equal(r, "outdated", []bool{isOutdated(vms[0]), isOutdated(vms[1]), isOutdated(vms[2])}, []bool{false, true, true})
	equal(r, "KubeVirt's migrations", r.recordsOf(vms[1]), nil)

	// LiveMigrate also ends the wait of a hotplug.
	r.must(r.KubeVirt.Update(r.t.Context(), vms[0], func(spec *virtv1.VirtualMachineInstanceSpec) { spec.Domain.CPU.Sockets = 2 },
		func(vmi *virtv1.VirtualMachineInstance) bool { return kubevirt.HasCondition(vmi, "HotVCPUChange") }))
	r.configure(func(spec *virtv1.KubeVirtSpec) {
		spec.WorkloadUpdateStrategy.WorkloadUpdateMethods = []virtv1.WorkloadUpdateMethod{"LiveMigrate"}
	})
	for _, vm := range vms[:2] {
		r.await(vm.Name+" to be updated", func() bool {
			return slices.ContainsFunc(r.recordsOf(vm), func(m kubevirt.Migration) bool { return m.Update && m.Phase == "Succeeded" })
		})
	}
	r.await("the label and the condition to go", func() bool { return !isOutdated(vms[1]) && !kubevirt.HasCondition(r.vmi(vms[0]), "HotVCPUChange") })
	equal(r, "one that cannot move is outdated", isOutdated(vms[2]), true)
	equal(r, "its migrations", r.recordsOf(vms[2]), nil)
}
