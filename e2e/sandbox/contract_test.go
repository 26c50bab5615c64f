package sandbox_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// The contract is what the program relies on KubeVirt for. Its expectations are literals, taken
// from the real programs, and the model has to meet them too.

type clause struct {
	name  string
	check func(rig)
}

// contract checks clauses in order, on the programs in KUBEVIRT_DIR or else on the model of each version.
func contract(t *testing.T, clauses ...clause) {
	t.Parallel()
	for _, version := range sandbox.KubeVirtVersions() {
		t.Run(cmp.Or(string(version), "real"), func(t *testing.T) {
			t.Parallel()
			hosts := append(sandbox.Hosts(4), sandbox.Host{Name: "amd", CPU: sandbox.CPU{Vendor: "AMD", Model: "EPYC"}})
			r := rig{sandbox.New(t, sandbox.Cluster{Hosts: hosts}, sandbox.Options{KubeVirt: kubevirt.Options{Version: version, CopyTime: 100 * time.Millisecond}}), t}
			t.Log("KubeVirt", r.KubeVirt.Version())
			for _, c := range clauses {
				r.run(c.name, c.check)
			}
		})
	}
}

func TestContractOfMigrations(t *testing.T) {
	contract(t,
		clause{"the KubeVirt object", installIsDeployed},
		clause{"a booted VM", bootLeavesNoTrace},
		clause{"admission", admission},
		clause{"phases", phases},
		clause{"a paused VM", pausedVM},
		clause{"a failure", failureLeavesTheVM},
		clause{"addedNodeSelector", addedSelector},
		clause{"time-outs", timeOuts},
		clause{"cancelling", cancelling},
		clause{"slots", slots},
		clause{"quota", quota},
		clause{"finished migrations and their pods", finishedMigrations},
		clause{"a deleted VMI", deletedVMI},
		clause{"a force-deleted VMI", forceDeletedVMI},
		clause{"MigrationPolicy", policies},
		clause{"the API server restarts", apiServerRestarts},
	)
}

func TestContractOfDisruptions(t *testing.T) {
	contract(t,
		clause{"evictions", evictionTable},
		clause{"the cluster's eviction strategy", clusterStrategy},
		clause{"the drain taint", drainTaint},
		clause{"a failed evacuation", failedEvacuation},
		clause{"a drained destination", drainedDestination},
		clause{"outdated launchers", outdatedLaunchers},
	)
}

func TestContractOfTargetPods(t *testing.T) {
	var clauses []clause
	for _, shape := range sandbox.Shapes() {
		clauses = append(clauses, clause{shape.Name, func(r rig) { targetPod(r, shape) }})
	}
	contract(t, append(clauses, clause{"removal with the target pod held", removalWhileHeld})...)
}

func TestModelOfV15DropsTheSelector(t *testing.T) {
	t.Parallel()
	r := rig{sandbox.New(t, sandbox.Cluster{Hosts: sandbox.Hosts(2)}, sandbox.Options{KubeVirt: kubevirt.Options{Version: kubevirt.V15}}), t}
	if got := r.reaches(r.migrate(r.boot(sandbox.VM{Name: "old"}), "nowhere"), "Succeeded"); got.Asked != "" || got.To != "host-02" {
		t.Errorf("got %+v", got)
	}
}
