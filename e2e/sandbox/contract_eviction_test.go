package sandbox_test

import (
	"fmt"
	"strings"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// evacuated returns the record of the one migration that KubeVirt has to start for a VM, once it has landed.
func (r rig) evacuated(vm key) (record kubevirt.Migration) {
	r.t.Helper()
	r.await(vm.Name+" to be evacuated", func() bool {
		for _, m := range r.recordsOf(vm) {
			record = m
		}
		return record.Evacuation && record.Phase == "Succeeded"
	})
	r.must(r.KubeVirt.CatchUp(r.t.Context()))
	equal(r, "the mark afterwards", r.vmi(vm).Status.EvacuationNodeName, "")
	return record
}

func evictionTable(r rig) {
	const marks, refuses = "Eviction triggered evacuation of VMI", "is not live-migratable"
	rows := []struct {
		strategy   virtv1.EvictionStrategy
		migratable bool
		refusal    string // of a 429; without one, the VM stops
		moves      bool
	}{
		{"", true, "", false},
		{"None", true, "", false},
		{"None", false, "", false},
		{"LiveMigrate", false, refuses, false},
		{"External", true, marks, false},
		{"External", false, marks, false},
		{"LiveMigrateIfPossible", false, "", false},
		{"LiveMigrateIfPossible", true, marks, true},
		{"LiveMigrate", true, marks, true},
	}
	var vms []sandbox.VM
	for _, row := range rows {
		name := strings.ToLower(fmt.Sprintf("evict-%s-%t", row.strategy, row.migratable))
		vms = append(vms, sandbox.VM{Name: name, Eviction: row.strategy, NotMigratable: !row.migratable})
	}
	keys := r.bootAll(vms...)
	for i, row := range rows {
		switch err := r.evict(r.KubeVirt.Launcher(keys[i])); {
		case row.refusal == "":
			r.must(err)
			r.await(keys[i].Name+" to stop", func() bool { return r.stopped(keys[i]) })
		case row.moves:
			r.refused(err, 429, "", row.refusal)
			record := r.evacuated(keys[i])
			equal(r, "its pin and source", []string{record.Asked, record.From}, []string{"", "host-01"})
		default:
			r.refused(err, 429, "", row.refusal)
		}
	}
	// By now virt-controller has done two evacuations, and left these alone.
	for i, row := range rows {
		if row.refusal != "" && !row.moves {
			r.runsOn(keys[i], "host-01")
			equal(r, keys[i].Name+" is marked", r.vmi(keys[i]).Status.EvacuationNodeName == "host-01", row.refusal == marks)
			equal(r, "its migrations", r.recordsOf(keys[i]), nil)
		}
	}
}

// The cluster's strategy is written into a VMI as it is made, so a later change does not reach it.
func clusterStrategy(r rig) {
	before := r.boot(sandbox.VM{Name: "before"})
	r.configure(func(spec *virtv1.KubeVirtSpec) {
		spec.Configuration.EvictionStrategy = new(virtv1.EvictionStrategyLiveMigrate)
	})
	after := r.boot(sandbox.VM{Name: "after"})
	equal(r, "the newer VMI's strategy", *r.vmi(after).Spec.EvictionStrategy, "LiveMigrate")
	r.must(r.evict(r.KubeVirt.Launcher(before)))
	r.await("the older VM to stop", func() bool { return r.stopped(before) })
}

const drainTaints = `[{"key":"kubevirt.io/drain","effect":"NoSchedule"}]`

func drainTaint(r rig) {
	staying := r.bootAll(
		sandbox.VM{Name: "taint-none", Eviction: "None"}, sandbox.VM{Name: "taint-external", Eviction: "External"},
		sandbox.VM{Name: "taint-local", Eviction: "LiveMigrate", NotMigratable: true})
	leaving := r.bootAll(
		sandbox.VM{Name: "taint-0", Eviction: "LiveMigrate"}, sandbox.VM{Name: "taint-1", Eviction: "LiveMigrate"},
		sandbox.VM{Name: "taint-2", Eviction: "LiveMigrateIfPossible"})
	// One that has a migration already gets no second.
	busy := r.boot(sandbox.VM{Name: "taint-busy", Eviction: "LiveMigrate"})
	own := r.hold(busy, "host-02", "Pending")
	for _, vm := range leaving {
		r.KubeVirt.Inject(vm, kubevirt.HoldRunning)
	}
	r.editHost("host-01", "taints", drainTaints)
	r.await("two evacuations to run", func() bool {
		phases := map[phase]int{}
		for _, vm := range leaving {
			for _, m := range r.recordsOf(vm) {
				phases[m.Phase]++
			}
		}
		// v1.6 may wait for a slot before it creates the third.
		return phases["Running"] == 2 && (phases["Pending"] == 1 || !r.KubeVirt.Version().AtLeast("v1.9"))
	})
	for _, vm := range leaving {
		r.KubeVirt.Release(vm)
	}
	for _, vm := range leaving {
		r.evacuated(vm)
	}
	r.KubeVirt.Release(busy)
	r.reaches(own, "Succeeded")
	equal(r, "the busy VM's migrations", len(r.recordsOf(busy)), 1)
	for _, vm := range staying {
		r.runsOn(vm, "host-01")
		equal(r, "the mark of "+vm.Name, r.vmi(vm).Status.EvacuationNodeName, "")
		equal(r, "its migrations", r.recordsOf(vm), nil)
	}
}

// The next evacuation is made at once, and then backs off in Pending.
func failedEvacuation(r rig) {
	vm := r.boot(sandbox.VM{Name: "failing", Eviction: "LiveMigrate"})
	r.KubeVirt.Inject(vm, kubevirt.HoldRunning)
	r.refused(r.evict(r.KubeVirt.Launcher(vm)), 429, "", "Eviction triggered evacuation")
	// KubeVirt orders migrations by whole seconds, and backs off only the one that it takes for the newest.
	r.await("the first evacuation's second to pass", func() bool {
		records := r.recordsOf(vm)
		return len(records) == 1 && records[0].Started.Unix() < time.Now().Unix()
	})
	r.KubeVirt.Inject(vm, kubevirt.Fail)
	r.await("a second evacuation", func() bool {
		records := r.recordsOf(vm)
		return len(records) == 2 && records[1].Phase != ""
	})
	first, second := r.recordsOf(vm)[0], r.recordsOf(vm)[1]
	equal(r, "phases", []phase{first.Phase, second.Phase}, []phase{"Failed", "Pending"})
	r.letControllerWork("during-back-off")
	// The back-off is 20 seconds, from a time in whole seconds.
	if second = r.recordsOf(vm)[1]; second.TargetPod != "" && time.Since(first.Ended) < 15*time.Second {
		r.t.Errorf("it did not back off: %+v", second)
	}
	equal(r, "the mark", r.vmi(vm).Status.EvacuationNodeName, "host-01")
}
