package sandbox_test

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func finishedMigrations(r rig) {
	vm := r.boot(sandbox.VM{Name: "restless"})
	move := func(to string) *migration {
		m := r.migrate(vm, to)
		r.reaches(m, "Succeeded")
		return r.finalized(m)
	}
	// The pod on host-01 outlives a migration that its owner deletes, in every version.
	pruned := move("host-02")
	r.delete(pruned)
	oldest := move("host-03")
	r.await("a later second, by which KubeVirt tells age", func() bool { return time.Since(oldest.CreationTimestamp.Time) > time.Second })

	// Failures count among the five, and are quicker to come by.
	var kept []string
	for range 5 {
		equal(r, "the oldest is kept", r.get(oldest) != nil, true)
		m := r.migrateWith(vm, map[string]string{"kubevirt.io/migrationUnschedulablePodTimeoutSeconds": "0"}, map[string]string{"no": "node"})
		r.reaches(m, "Failed")
		kept = append(kept, r.finalized(m).Name)
	}
	r.await("the sixth newest to go", func() bool { return r.get(oldest) == nil })
	left, err := r.migrations(vm.Namespace).List(r.t.Context(), metav1.ListOptions{LabelSelector: "kubevirt.io/vmi-name=restless"})
	r.must(err)
	equal(r, "migrations left", len(left.Items), 5)
	equal(r, "all are the newest", slices.ContainsFunc(left.Items, func(m migration) bool { return !slices.Contains(kept, m.Name) }), false)

	// From v1.9 the source pod goes with a migration that KubeVirt itself collects.
	r.letControllerWork("after-collecting")
	r.awaitLaunchers(vm, byVersion(r,
		[]string{"host-01 Succeeded", "host-02 Succeeded", "host-03 Running"}, "v1.9",
		[]string{"host-01 Succeeded", "host-03 Running"})...)

	r.must(r.KubeVirt.Delete(r.t.Context(), vm))
	r.awaitLaunchers(vm)
}

func deletedVMI(r rig) {
	vm := r.boot(sandbox.VM{Name: "unwanted"})
	m := r.hold(vm, "host-02", "Running")
	r.must(r.KubeVirt.Delete(r.t.Context(), vm))
	equal(r, "cancelled", r.reaches(m, "Failed").Cancelled, false)
	r.await("the migration to go", func() bool { return r.get(m) == nil })
	equal(r, "counted as stopped", r.stopped(vm), false)
}

func forceDeletedVMI(r rig) {
	vms := r.bootAll(sandbox.VM{Name: "vanishing"}, sandbox.VM{Name: "queued", Host: "host-02"})
	orphan := r.hold(vms[0], "host-03", "Running")
	r.must(r.KubeVirt.ForceDelete(r.t.Context(), vms[0]))
	r.await("KubeVirt to delete the migration", func() bool { return r.get(orphan).DeletionTimestamp != nil })
	r.awaitLaunchers(vms[0])

	// With two slots, one held migration and the orphan leave none.
	r.configure(func(spec *virtv1.KubeVirtSpec) {
		spec.Configuration.MigrationConfiguration = &virtv1.MigrationConfiguration{ParallelMigrationsPerCluster: new(uint32(2))}
	})
	other := r.boot(sandbox.VM{Name: "other", Host: "host-03"})
	held := r.hold(other, "host-04", "Scheduling")
	queued := r.migrate(vms[1], "host-04")
	r.reaches(queued, "Pending")
	r.KubeVirt.Inject(other, holds["Running"])
	r.reaches(held, "Running")
	equal(r, "the queued one's launchers", r.launchers(vms[1]), []string{"host-02 Running"})
	equal(r, "the orphan's phase", r.get(orphan).Status.Phase, "Running")
	equal(r, "its finalizers", r.get(orphan).Finalizers, []string{"kubevirt.io/migrationJobFinalize"})

	_, err := r.migrations(orphan.Namespace).Patch(r.t.Context(), orphan.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	r.must(err)
	equal(r, "the orphan", r.get(orphan), nil)
	r.reaches(queued, "Succeeded")
}
