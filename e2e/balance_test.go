package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

// hostCores is the size of each of sandbox.Hosts.
const hostCores = 32

func meanCPU(loads map[string]sandbox.HostLoad) (mean float64) {
	for _, load := range loads {
		mean += load.CPU / float64(len(loads))
	}
	return mean
}

// hotAbove is the config's threshold, AsymmetricLow: ten points above the mean.
func hotAbove(loads map[string]sandbox.HostLoad) float64 { return meanCPU(loads) + 0.1 }

func hotHosts(loads map[string]sandbox.HostLoad) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(loads)), func(host string) bool { return loads[host].CPU <= hotAbove(loads) })
}

func (r *rig) checkNoHostIsHot() {
	r.t.Helper()
	loads := r.Load.Hosts()
	for _, host := range hotHosts(loads) {
		r.t.Errorf("%s ends at %.3f, over the threshold of %.3f", host, loads[host].CPU, hotAbove(loads))
	}
}

func (r *rig) checkPoolsAreSpread() {
	r.t.Helper()
	pools := map[string]map[string]int{}
	for _, vmi := range r.KubeVirt.VMIs() {
		if pool := vmi.Labels[sandbox.PoolLabel]; pool != "" {
			if pools[pool] == nil {
				pools[pool] = map[string]int{}
			}
			pools[pool][vmi.Status.NodeName]++
		}
	}
	if len(pools) == 0 {
		r.t.Fatal("there are no node pools")
	}
	for pool, onHost := range pools {
		var counts []int
		for host := range r.startLoads {
			counts = append(counts, onHost[host])
		}
		if slices.Max(counts)-slices.Min(counts) > 1 {
			r.t.Errorf("%s is not within a maxSkew of 1: %v", pool, onHost)
		}
	}
}

func TestALargeClusterIsBalanced(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Mixed(2)
	for _, host := range sandbox.Hosts(110)[len(cluster.Hosts):] {
		host.Cores, host.Memory, host.Background.CPU = 8, 64*sandbox.GiB, 3
		cluster.Hosts = append(cluster.Hosts, host)
	}
	r := newRig(t, cluster, sandbox.Options{Metrics: sandbox.MetricsOptions{Step: time.Minute}})
	doc := r.balance()
	t.Logf("%d moves, of which %d migrations", len(doc.Moves), len(r.KubeVirt.Migrations()))
	r.checkPoolsAreSpread()
	r.checkNoHostIsHot()
}

// awaitReplicas returns a Deployment's pods once all of them run.
func (r *rig) awaitReplicas(d sandbox.Deployment) (pods []*corev1.Pod) {
	r.t.Helper()
	sandbox.Await(r.t, "the replicas of "+d.Name, func() bool {
		pods = slices.DeleteFunc(r.Pods(), func(pod *corev1.Pod) bool {
			return pod.Labels[sandbox.AppLabel] != d.Name || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
		})
		return len(pods) == len(d.Hosts)
	})
	return pods
}

// The hot host's VM cannot move, and requests the least. So the scheduler, which knows only
// requests, would put the pod back there but for the taints.
func TestPodIsEvictedToACoolerHost(t *testing.T) {
	t.Parallel()
	worker := sandbox.Deployment{Namespace: "apps", Name: "worker", Hosts: []string{"host-01"}, Use: sandbox.Use{CPU: 5}, Budget: sandbox.MaxUnavailable(1)}
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(6), Deployments: []sandbox.Deployment{worker}}
	for i, cores := range []float64{12, 11.5, 7, 7, 7, 7} {
		vm := sandbox.VM{Name: fmt.Sprint("vm-", i), Host: cluster.Hosts[i].Name, Cores: 16, Use: sandbox.Use{CPU: cores}, NotMigratable: true}
		if i > 1 {
			vm.Memory = 64 * sandbox.GiB
		}
		cluster.VMs = append(cluster.VMs, vm)
	}
	r := newRig(t, cluster, frozen)
	if moves := r.balance().Moves; len(moves) != 1 || moves[0].Action != "Evict" {
		t.Errorf("want one eviction, got %+v", moves)
	}
	if host := r.awaitReplicas(worker)[0].Spec.NodeName; r.startLoads[host].CPU >= meanCPU(r.startLoads) {
		t.Errorf("the pod runs on %s, which was not a cool host", host)
	}
	r.checkNoHostIsHot()
	r.checkHotHostsWereTainted()
}
