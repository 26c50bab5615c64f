package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

const (
	// hotAbove is how far above the mean both programs call a host hot.
	hotAbove = 0.1
	cpuQuery = `1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[5m]))`

	balancePolicy = `apiVersion: operator.openshift.io/v1
kind: KubeDescheduler
metadata: {name: cluster, namespace: openshift-kube-descheduler-operator}
spec:
  mode: Automatic
  deschedulingIntervalSeconds: 30
  profiles: [KubeVirtRelieveAndMigrate, SoftTopologyAndDuplicates]
  profileCustomizations: {devDeviationThresholds: AsymmetricLow, devActualUtilizationProfile: PrometheusCPUCombined}
`
	compactPolicy = `apiVersion: operator.openshift.io/v1
kind: KubeDescheduler
metadata: {name: cluster, namespace: openshift-kube-descheduler-operator}
spec:
  mode: Automatic
  deschedulingIntervalSeconds: 30
  profiles: [CompactAndScale, EvictPodsWithLocalStorage, EvictPodsWithPVC]
  evictionLimits: {total: 5, node: 2}
`
)

// scenario is a small cluster that each program gets to put right.
type scenario struct {
	name, title      string
	runs             int
	cluster          func(seed uint64) sandbox.Cluster
	missing          []string // hosts that Prometheus lacks
	policy, profiles string   // ours and the descheduler's
	softTaints       bool     // whether the descheduler has the soft tainter's help
	balance          func(*sandbox.Sandbox) figure
}

func (b bench) scenarios() []scenario {
	return []scenario{{
		name: "hot", title: "20 hosts, 4 hot, 200 VMs", runs: b.seeds, cluster: sandbox.HotHosts,
		policy: balancePolicy, profiles: loadProfile(cpuQuery), softTaints: true, balance: hottest,
	}, {
		// The soft tainter stops at a missing host too.
		name: "missing", title: "The same, one host missing from Prometheus", runs: b.runs, cluster: sandbox.HotHosts,
		missing: []string{"host-10"}, policy: balancePolicy, profiles: loadProfile(cpuQuery), balance: hottest,
	}, {
		// Soft taints would outweigh spread in the scheduler, so the descheduler does better without.
		name: "pools", title: "Three node pools piled on two of six hosts", runs: b.runs,
		cluster: func(uint64) sandbox.Cluster { return sandbox.PiledPools() },
		policy:  balancePolicy, profiles: spreadProfile, balance: tallestPile,
	}, {
		name: "migrating-pools", title: "The same, where an eviction migrates", runs: b.runs, cluster: migratingPools,
		policy: balancePolicy, profiles: spreadProfile, balance: tallestPile,
	}, {
		name: "compact", title: "Eight quiet hosts, compaction", runs: b.runs, cluster: quietHosts,
		policy: compactPolicy, profiles: compactProfile, balance: hostsInUse,
	}}
}

func migratingPools(uint64) sandbox.Cluster {
	c := sandbox.PiledPools()
	for i := range c.VMs {
		c.VMs[i].Eviction = virtv1.EvictionStrategyLiveMigrate
	}
	return c
}

func quietHosts(seed uint64) sandbox.Cluster {
	random := rand.New(rand.NewPCG(seed, 0))
	c := sandbox.Cluster{Hosts: sandbox.Hosts(8)}
	for _, host := range c.Hosts {
		for range 2 + random.IntN(3) {
			c.VMs = append(c.VMs, sandbox.VM{
				Name: fmt.Sprint("vm-", len(c.VMs)), Host: host.Name, Memory: 8 * sandbox.GiB,
				Use: sandbox.Use{CPU: 0.4, DirtyRate: 8 * sandbox.MiB}, Eviction: virtv1.EvictionStrategyLiveMigrate,
			})
		}
	}
	return c
}

// aboveMean is each host's true CPU use, less the mean of all.
func aboveMean(sb *sandbox.Sandbox) map[string]float64 {
	loads, mean := sb.Load.Hosts(), 0.0
	for _, load := range loads {
		mean += load.CPU / float64(len(loads))
	}
	excess := map[string]float64{}
	for host, load := range loads {
		excess[host] = load.CPU - mean
	}
	return excess
}

func hottest(sb *sandbox.Sandbox) figure {
	return figure{"Hottest host, points above the mean", 1, 100 * slices.Max(slices.Collect(maps.Values(aboveMean(sb))))}
}

func tallestPile(sb *sandbox.Sandbox) figure {
	piles, tallest := map[[2]string]int{}, 0
	for _, vmi := range sb.KubeVirt.VMIs() {
		pile := [2]string{vmi.Labels[sandbox.PoolLabel], vmi.Status.NodeName}
		piles[pile]++
		tallest = max(tallest, piles[pile])
	}
	return figure{"Most VMs of a pool on one host", 0, float64(tallest)}
}

func hostsInUse(sb *sandbox.Sandbox) figure {
	hosts := slices.Compact(slices.Sorted(maps.Values(sb.Placement())))
	return figure{"Hosts in use", 0, float64(len(hosts))}
}
