package e2e

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

// newAccountRig runs the program with only the rights of deploy/base, which has no pod to disturb
// the cluster. Any request that RBAC refuses fails the test.
func newAccountRig(t *testing.T, cluster sandbox.Cluster, options sandbox.Options) *rig {
	t.Helper()
	s := newSiteWith(t, "../deploy/base", cluster, options)
	s.rig.kubeconfig = s.kubeconfig
	t.Cleanup(s.checkRights)
	return s.rig
}

// lowerBound counts the moves needed if each hot host shed its busiest VMs first.
func lowerBound(vms []sandbox.VM, loads map[string]sandbox.HostLoad) (moves int) {
	for _, host := range hotHosts(loads) {
		var shares []float64
		for _, vm := range vms {
			if vm.Host == host {
				shares = append(shares, vm.Use.CPU/hostCores)
			}
		}
		slices.Sort(shares)
		for load := loads[host].CPU; load > hotAbove(loads); moves++ {
			load -= shares[len(shares)-1]
			shares = shares[:len(shares)-1]
		}
	}
	return moves
}

func TestPiledPoolsSpreadInTheFewestMigrations(t *testing.T) {
	t.Parallel()
	r := newAccountRig(t, sandbox.PiledPools(), sandbox.Options{})
	r.balance()
	r.checkPoolsAreSpread()
	// Each of three pools has to reach four more hosts.
	if got := len(r.KubeVirt.Migrations()); got != 3*4 {
		t.Errorf("want 12 migrations, got %d", got)
	}
}

func TestHotHostsCoolInFewMoves(t *testing.T) {
	t.Parallel()
	var moves, bound atomic.Int64
	t.Cleanup(func() {
		t.Logf("in all: %d migrations, lower bound %d", moves.Load(), bound.Load())
		if float64(moves.Load()) > 1.25*float64(bound.Load()) {
			t.Error("that is more than 1.25 times the lower bound")
		}
	})
	for seed := uint64(1); seed <= 5; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			cluster := sandbox.HotHosts(seed)
			// Readings that stand still and readings that creep after the moves mislead in different ways.
			r := newAccountRig(t, cluster, sandbox.Options{Metrics: sandbox.MetricsOptions{Frozen: seed%2 == 1}})
			r.balance()
			r.checkNoHostIsHot()
			r.checkHotHostsWereTainted()
			made, least := len(r.KubeVirt.Migrations()), lowerBound(cluster.VMs, r.startLoads)
			t.Logf("%d migrations, lower bound %d; busiest host %.1f%% before and %.1f%% after, threshold %.1f%%",
				made, least, 100*busiest(r.startLoads), 100*busiest(r.Load.Hosts()), 100*hotAbove(r.startLoads))
			moves.Add(int64(made))
			bound.Add(int64(least))
		})
	}
}

func busiest(loads map[string]sandbox.HostLoad) (cpu float64) {
	for _, load := range loads {
		cpu = max(cpu, load.CPU)
	}
	return cpu
}

func TestPiledPoolsAndHotHostsAtOnce(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Mixed(1)
	r := newAccountRig(t, cluster, sandbox.Options{})
	doc := r.balance()
	t.Logf("%d moves, of which %d migrations", len(doc.Moves), len(r.KubeVirt.Migrations()))
	r.checkPoolsAreSpread()
	r.checkNoHostIsHot()
	r.checkHotHostsWereTainted()

	for _, m := range r.KubeVirt.Migrations() {
		if vmi := r.KubeVirt.VMI(m.VM); !vmi.IsMigratable() || vmi.Spec.NodeSelector != nil {
			t.Errorf("%s cannot move, but was asked to", m.VM)
		}
	}
	for _, d := range cluster.Deployments {
		r.awaitReplicas(d)
	}
	if _, evicted := r.reportedMoves("Evict")[types.NamespacedName{Namespace: "apps", Name: "database-first-0"}]; evicted {
		t.Error("the database's budget allows no eviction")
	}
}
