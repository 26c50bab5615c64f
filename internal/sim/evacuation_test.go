package sim

import (
	"slices"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func TestWhoMayMoveAVMMarkedForEvacuation(t *testing.T) {
	for strategy, byKubeVirt := range map[string]bool{"LiveMigrate": true, "LiveMigrateIfPossible": true, "External": false, "None": false} {
		t.Run(strategy, func(t *testing.T) {
			cluster := "hosts: [{name: a}, {name: b}]\nvms: [{name: it, host: a, evacuatedIn: 2m, evictionStrategy: " + strategy + "}]"
			balanced := playOf(t, cluster)
			balanced.force(move.Migrate, "it", "b")
			balanced.wantBreach(LeavesAlone, "marked for evacuation")

			drained := playOf(t, cluster)
			if byKubeVirt {
				_, err := drained.Start(t.Context(), move.Move{Action: move.Migrate, Namespace: "default", Name: "it", From: "a", To: "b", Goal: move.Drain})
				drained.must(err)
				drained.wantBreach(LeavesAlone, "marked for evacuation")
				return
			}
			drained.drain("a")
			drained.checkPromises()
			if !slices.Contains(drained.emptyHosts(), "a") {
				t.Errorf("want the drain to move the VM, got %v", drained.attempts())
			}
		})
	}
}
