package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// busyPools is PiledPools, busy enough to make its two hosts hot.
func busyPools() sandbox.Cluster {
	cluster := sandbox.PiledPools()
	for i := range cluster.VMs {
		cluster.VMs[i].Use.CPU = 2
	}
	return cluster
}

func TestDryRunShowsWhatARunDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, busyPools(), frozen)
	dry := r.readOnly("rebalance", "--dry-run")
	if wave := len(dry.firstWave()); wave == 0 || wave == len(dry.Moves) {
		t.Fatalf("want several waves, got %+v", dry.Moves)
	}
	if diff := cmp.Diff(dry, r.readOnly("plan"), sameMoves); diff != "" {
		t.Errorf("(-dry run +plan):\n%s", diff)
	}
	// One cycle makes the first wave true, and no more.
	acted := r.start("rebalance").finish(0)
	if diff := cmp.Diff(dry.Moves, slices.Concat(acted.Moves, acted.Remaining), sameMoves); diff != "" || len(acted.Moves) != len(dry.firstWave()) {
		t.Errorf("%d moves were made; all moves (-dry run +real run):\n%s", len(acted.Moves), diff)
	}
	if diff := cmp.Diff(dry.Taints, acted.Taints, sameMoves); diff != "" || len(dry.Taints) == 0 {
		t.Errorf("want the same %d taint changes (-dry run +real run):\n%s", len(dry.Taints), diff)
	}
	r.checkPromises()
}

func (r *rig) migrationsIn(phase virtv1.VirtualMachineInstanceMigrationPhase) []kubevirt.Migration {
	return slices.DeleteFunc(r.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.Phase != phase })
}

func TestInterruptInMidWave(t *testing.T) {
	t.Parallel()
	r := newRig(t, busyPools(), sandbox.Options{})
	wave := r.readOnly("plan").firstWave()
	for _, m := range wave {
		r.KubeVirt.Inject(m.key(), kubevirt.HoldRunning)
	}
	p := r.start("rebalance", "--until-balanced")
	sandbox.Await(t, "the first wave to run", func() bool { return len(r.migrationsIn(virtv1.MigrationRunning)) == len(wave) })
	if len(r.taints()) == 0 {
		t.Fatal("no host is tainted in mid-wave")
	}

	interrupted := time.Now()
	must(t, p.cmd.Process.Signal(os.Interrupt))
	p.finish(1)
	r.checkTaintsGone()
	if writes := r.writes(interrupted); slices.ContainsFunc(writes, startsMove) {
		t.Errorf("a move started after Ctrl-C: %v", writes)
	}
	_, farewell, _ := strings.Cut(p.stderr.String(), "still in flight")
	for _, m := range wave {
		if !strings.Contains(farewell, m.key().String()) {
			t.Errorf("%s is not said to be still in flight", m.key())
		}
		r.KubeVirt.Release(m.key())
	}
	sandbox.Await(t, "the first wave to land", func() bool { return len(r.migrationsIn(virtv1.MigrationSucceeded)) == len(wave) })

	// The next run finishes the job, and undoes nothing.
	r.balance()
	r.checkPoolsAreSpread()
	r.checkNoHostIsHot()
}

func TestFailedMigrationLeavesTheVMRunning(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.PiledPools(), sandbox.Options{})
	wave := r.readOnly("plan").firstWave()
	if len(wave) == 0 {
		t.Fatal("the plan is empty")
	}
	unlucky := wave[0]
	r.KubeVirt.Inject(unlucky.key(), kubevirt.Fail)

	p := r.start("rebalance", "--until-balanced")
	p.finish(1)
	r.checkPromises()
	if failed := r.migrationsIn(virtv1.MigrationFailed); len(failed) != 1 || r.Placement()[unlucky.key()] != unlucky.From {
		t.Errorf("want one failure, and %s still on %s; got %+v", unlucky.key(), unlucky.From, failed)
	}
	if !strings.Contains(p.stderr.String(), "the connection to the target was lost") {
		t.Error("KubeVirt's reason for the failure is not passed on")
	}
	// Its siblings move instead.
	r.checkPoolsAreSpread()
	r.checkAtRest()
}

func TestKubeVirtTooOldToPin(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.PiledPools(), sandbox.Options{KubeVirt: kubevirt.Options{Version: kubevirt.V15}})
	doc := r.balance()
	r.checkPoolsAreSpread()
	if !slices.ContainsFunc(doc.Warnings, func(w string) bool { return strings.Contains(w, "KubeVirt") }) {
		t.Errorf("no warning says that KubeVirt is too old: %q", doc.Warnings)
	}
}
