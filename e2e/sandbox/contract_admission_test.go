package sandbox_test

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func installIsDeployed(r rig) {
	install, err := r.Virt.KubeVirts("kubevirt").Get(r.t.Context(), "kubevirt", metav1.GetOptions{})
	r.must(err)
	equal(r, "phase", install.Status.Phase, "Deployed")
	equal(r, "version", install.Status.ObservedKubeVirtVersion, string(r.KubeVirt.Version()))
}

func bootLeavesNoTrace(r rig) {
	vm := r.boot(sandbox.VM{Name: "fresh", Host: "host-02", Labels: map[string]string{"app": "shop"}})
	vmi, pod := r.vmi(vm), r.KubeVirt.Launcher(vm)
	r.runsOn(vm, "host-02")
	equal(r, "owners", []string{metav1.GetControllerOf(vmi).Kind, metav1.GetControllerOf(pod).Kind}, []string{"VirtualMachine", "VirtualMachineInstance"})
	equal(r, "the VMI's labels", vmi.Labels, map[string]string{"app": "shop", "kubevirt.io/nodeName": "host-02"})
	equal(r, "eviction strategy", *vmi.Spec.EvictionStrategy, "None")
	equal(r, "machine types", []string{vmi.Spec.Domain.Machine.Type, vmi.Status.Machine.Type}, []string{"q35", "pc-q35-rhel9.8.0"})
	if vmi.Spec.NodeSelector != nil || vmi.Spec.Affinity != nil || vmi.Spec.Tolerations != nil || !vmi.IsMigratable() {
		r.t.Errorf("want a migratable VMI without placement, got %+v", vmi)
	}
	equal(r, "the first pod", summarize(pod), podSummary{
		Selector: []string{"kubernetes.io/arch=amd64", "kubevirt.io/schedulable=true", "machine-type.node.kubevirt.io/q35=true"},
		Affinity: []string{notObsolete},
		Compute:  "requests cpu=400m memory=8484Mi ephemeral-storage=50M; limits", Others: []string{console},
	})
}

func admission(r rig) {
	ctx, client := r.t.Context(), r.migrations("default")
	longName := strings.Repeat("n", 64)
	vms := r.bootAll(sandbox.VM{Name: "idle"}, sandbox.VM{Name: "local", NotMigratable: true}, sandbox.VM{Name: "ended"}, sandbox.VM{Name: "paused"}, sandbox.VM{Name: longName})
	r.must(r.evict(r.KubeVirt.Launcher(vms[2])))
	r.await("the VM to stop", func() bool { return r.stopped(vms[2]) })
	r.must(r.KubeVirt.SetStatus(ctx, vms[3], func(status *virtv1.VirtualMachineInstanceStatus) {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: "Paused", Status: "True"})
	}))
	try := func(vm string) (*migration, error) {
		return client.Create(ctx, &migration{
			ObjectMeta: metav1.ObjectMeta{Name: "tried", Labels: map[string]string{"own": "label"}},
			Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vm, AddedNodeSelector: map[string]string{"any": "thing"}},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	for vm, text := range map[string]string{
		"absent": `the VMI "default/absent" does not exist`,
		"local":  "Cannot migrate VMI, Reason: DisksNotLiveMigratable, Message: a disk is not shared between nodes",
		"ended":  "Cannot migrate VMI in finalized state",
	} {
		_, err := try(vm)
		r.refused(err, 400, "", text)
	}
	_, err := try("")
	r.refused(err, 422, "Invalid", "vmiName")
	_, err = try(longName)
	r.refused(err, 422, "Invalid", "63")

	for _, vm := range []string{"idle", "paused"} {
		admitted, err := try(vm)
		r.must(err)
		equal(r, "labels", admitted.Labels, map[string]string{"own": "label", "kubevirt.io/vmi-name": vm})
		equal(r, "finalizers", admitted.Finalizers, []string{"kubevirt.io/migrationJobFinalize"})
		equal(r, "selector", admitted.Spec.AddedNodeSelector, map[string]string{"any": "thing"})
	}
	equal(r, "Paused", kubevirt.HasCondition(r.vmi(vms[3]), "Paused"), true)

	// v1.6 does not know the field, and drops it.
	err = r.Virt.RESTClient().Post().Namespace("default").Resource("virtualmachineinstancemigrations").Param("dryRun", "All").
		Body([]byte(`{"apiVersion":"kubevirt.io/v1","kind":"VirtualMachineInstanceMigration","metadata":{"name":"urgent"},
			"spec":{"vmiName":"idle","priority":"system-critical"}}`)).Do(ctx).Error()
	if r.KubeVirt.Version().AtLeast("v1.7") {
		r.refused(err, 422, "Invalid", "only virt-controller")
	} else {
		r.must(err)
	}

	held := r.hold(vms[0], "host-02", "Pending")
	_, err = try("idle")
	r.refused(err, 400, "", "in-flight migration detected")
	_, err = client.Patch(ctx, held.Name, types.MergePatchType, []byte(`{"spec":{"addedNodeSelector":{"a":"b"}}}`), metav1.PatchOptions{})
	r.refused(err, 422, "Invalid", "spec")
	_, err = client.Patch(ctx, held.Name, types.MergePatchType, []byte(`{"metadata":{"annotations":{"a":"b"}}}`), metav1.PatchOptions{})
	r.must(err)
	r.delete(held)
	r.reaches(held, "Failed")
}
