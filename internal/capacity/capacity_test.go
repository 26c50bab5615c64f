package capacity

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// worker takes a quarter of a default host's memory.
func worker(name, host string) *f.VMBuilder {
	return f.VM(name).On(host).Pool("workers").Size(4, "16Gi")
}

func pending(name, memory string) *f.VMBuilder {
	return f.VM(name).On("").Size(4, memory).With(func(vmi *virtv1.VirtualMachineInstance) { vmi.Status.Phase = virtv1.Scheduling })
}

func expect[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestHeadroom(t *testing.T) {
	pool := f.Matching(f.PoolLabel, "workers")
	for name, c := range map[string]struct {
		parts f.Parts
		want  Room
	}{
		"requests stand in for use": {f.Parts{worker("w", "a")}, Room{ByRequests: 7, UnderCeilings: 5}},
		"copies use what the pool does": {
			f.Parts{worker("w", "a"), f.Readings().Node("a", 0.375, 0.125).Node("b", 0, 0).VM("w", "a", 6, 8)},
			Room{ByRequests: 7, UnderCeilings: 3},
		},
		"closed hosts": {
			f.Parts{worker("w", "a"), f.Node("c").Cordoned(), f.Node("d").NotReady(), f.Node("e").Taint("x", corev1.TaintEffectNoSchedule)},
			Room{ByRequests: 7, UnderCeilings: 5},
		},
		"a new VM may have another CPU": {f.Parts{worker("w", "a"), f.Node("c").CPUModel("AMD", "EPYC")}, Room{ByRequests: 11, UnderCeilings: 8}},
		"required anti-affinity":        {f.Parts{worker("w", "a").Placed(f.Apart(corev1.LabelHostname, pool))}, Room{ByRequests: 1, UnderCeilings: 1}},
		"a small host caps a hard spread": {
			f.Parts{worker("w", "a").Placed(f.Spreads(corev1.LabelHostname, corev1.DoNotSchedule, pool)), f.Node("c").Offers(corev1.ResourceMemory, "20Gi")},
			Room{ByRequests: 4, UnderCeilings: 4},
		},
		"quota": {f.Parts{worker("w", "a"), f.Quota("q").Limits("requests.memory", "16Gi", "50Gi")}, Room{ByRequests: 2, UnderCeilings: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, &c.want, Glance(f.Snapshot(f.Nodes("a", "b"), c.parts), policy.Default()).Pools[0].More)
		})
	}
}

func TestExposure(t *testing.T) {
	etcd := func(name, host string) f.Part { return f.Pod(name).On(host).App("etcd").Hosted() }
	r := Assess(f.Snapshot(
		f.Node("a").Zone("east"), f.Node("b").Zone("east"), f.Node("c").Zone("west").Offers(corev1.ResourceMemory, "40Gi"),
		worker("w1", "a"), worker("w2", "a"), worker("w3", "b"), worker("w4", "c"), etcd("e1", "a"), etcd("e2", "b"), etcd("e3", "c"),
	), policy.Default(), "")
	expect(t, []HostedCluster{{
		Name:      f.DefaultNamespace,
		WorstHost: &Exposure{Cluster: f.DefaultNamespace, Place: "a", Workers: Share{2, 4}, Etcd: Share{1, 3}},
		WorstZone: &Exposure{Cluster: f.DefaultNamespace, Place: "east", Workers: Share{3, 4}, Etcd: Share{2, 3}, Down: true},
	}}, r.Clusters)
	expect(t, []int{0, 2}, []int{len(r.Hosts[0].Stranded), len(r.Zones[0].Stranded)})

	for name, parts := range map[string]f.Parts{
		"all workers":      {worker("w1", "a"), worker("w2", "a")},
		"a member is down": {etcd("e1", "a"), etcd("e2", "b"), f.Pod("e3").On("c").App("etcd").Hosted().NotReady()},
	} {
		if worst := Glance(f.Snapshot(f.Nodes("a", "b", "c"), parts), policy.Default()).Clusters[0].WorstHost; !worst.Down || worst.Place != "a" {
			t.Errorf("%s: got %+v, want down with host a", name, worst)
		}
	}
}

// hosted declares the cluster clusters-NAME and its pool "workers".
func hosted(t *testing.T, name string, least, most, total int) f.Part {
	return f.Edit(func(in *usage.Input) {
		var o object.Lists
		if err := json.Unmarshal(fmt.Appendf(nil, `{
			"HostedClusters": [{"metadata": {"namespace": "clusters", "name": %[1]q}, "spec": {"autoscaling": {"maxNodesTotal": %[4]d}}}],
			"NodePools": [{"metadata": {"namespace": "clusters", "name": "workers"}, "spec": {"clusterName": %[1]q, "autoScaling": {"min": %[2]d, "max": %[3]d}}}]
		}`, name, least, most, total), &o); err != nil {
			t.Fatal(err)
		}
		in.Objects.HostedClusters = append(in.Objects.HostedClusters, o.HostedClusters...)
		in.Objects.NodePools = append(in.Objects.NodePools, o.NodePools...)
	})
}

func TestAutoscalers(t *testing.T) {
	r := Glance(f.Snapshot(f.Nodes("a", "b"), hosted(t, "blue", 1, 9, 5), hosted(t, "red", 7, 6, 0),
		worker("b1", "a").In("clusters-blue"), worker("r1", "b").In("clusters-red")), policy.Default())
	expect(t, &Autoscaler{Allowed: 4, Alone: Room{ByRequests: 4, UnderCeilings: 4}, Together: Room{ByRequests: 4, UnderCeilings: 4}}, r.Clusters[0].Autoscaler)
	expect(t, &Autoscaler{Allowed: 5, Alone: Room{ByRequests: 5, UnderCeilings: 4}, Together: Room{ByRequests: 2}}, r.Clusters[1].Autoscaler)
	if !slices.Contains(r.Warnings, "NodePool clusters-red/workers: autoScaling.min, 7, is above autoScaling.max, 6") {
		t.Errorf("the impossible pool is not named in %q", r.Warnings)
	}
}

func TestGrowth(t *testing.T) {
	full := func(name, group, memory string) f.Part {
		return f.Parts{f.Node(name).Label("group", group).Offers(corev1.ResourceMemory, memory), f.VM("on-"+name).On(name).Size(1, memory)}
	}
	two := f.Parts{full("s1", "small", "64Gi"), full("l1", "large", "256Gi")}
	waiting := f.Parts{pending("p1", "40Gi"), pending("p2", "40Gi")}
	busy := f.Parts{f.Node("a").Label("group", "small"), f.VM("x").On("a"), f.VM("y").On("a")}
	stuck := f.Parts{
		f.Node("old").Label("group", "small").Cordoned(), f.VM("big").On("old").Size(4, "40Gi"), f.Migration("leaves", "big").Phase(virtv1.MigrationScheduling),
		f.Launcher("big", "target").Label(virtv1.MigrationJobLabel, string(f.UID("leaves"))).Requests(corev1.ResourceMemory, "40Gi").Unschedulable(time.Hour),
	}
	for name, c := range map[string]struct {
		parts  f.Parts
		groups []policy.HostGroup
		want   string
	}{
		"no need":         {two, nil, ""},
		"it fits already": {f.Parts{two, pending("p", "8Gi"), f.Node("idle")}, nil, ""},
		"least waste":     {f.Parts{two, waiting}, nil, "small+2"},
		"priority":        {f.Parts{two, waiting}, []policy.HostGroup{{Name: "large", Priority: 1}}, "large+1"},
		"maximum":         {f.Parts{two, waiting}, []policy.HostGroup{{Name: "small", Max: new(2)}}, "small+1 large+1"},
		"minimum":         {two, []policy.HostGroup{{Name: "large", Min: 3}}, "large+2"},
		"like groups":     {f.Parts{full("a1", "a", "64Gi"), full("a2", "a", "64Gi"), full("b1", "b", "64Gi"), waiting}, nil, "b+2"},
		"too large":       {f.Parts{two, pending("p", "300Gi")}, nil, "PendingVM:p"},

		"a stuck migration":   {f.Parts{two, stuck}, nil, "small+1"},
		"that has room":       {f.Parts{two, stuck, f.Node("idle")}, nil, ""},
		"or can have no host": {f.Parts{full("s1", "small", "64Gi"), stuck}, []policy.HostGroup{{Name: "small", Max: new(2)}}, "StuckMigration:big"},

		"DaemonSets come along": {
			f.Parts{two, pending("p", "60Gi"), f.Pod("agent").On("s1").OwnedBy("DaemonSet", "agent").Requests(corev1.ResourceMemory, "8Gi")}, nil, "large+1",
		},
		"overload": {f.Parts{busy, f.Readings().Node("a", 0.98, 0.1).VM("x", "a", 8, 2).VM("y", "a", 7, 2)}, nil, "small+1"},
		"overload that a move mends": {
			f.Parts{busy, f.Node("b"), f.Readings().Node("a", 0.98, 0.1).Node("b", 0, 0).VM("x", "a", 8, 2).VM("y", "a", 7, 2)}, nil, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := policy.Default()
			p.HostGroupLabel, p.HostGroups = "group", c.groups
			r := Assess(f.Snapshot(c.parts), p, "")
			var got []string
			for _, g := range r.Growth {
				got = append(got, fmt.Sprintf("%s+%d", g.Group, g.Add))
			}
			for _, u := range r.Unmet {
				got = append(got, fmt.Sprintf("%s:%s", u.Need, u.Name))
			}
			expect(t, c.want, strings.Join(got, " "))
		})
	}
}

// BenchmarkGlance has 5,000 hosts and 500 pools of 20 VMs. Every tenth pool has a hard spread.
func BenchmarkGlance(b *testing.B) {
	var parts f.Parts
	for i := range 10_000 {
		host := fmt.Sprint("host-", i%5000)
		vm := worker(fmt.Sprint("w", i), host).In(fmt.Sprint("clusters-", i/20))
		if i/20%10 == 0 {
			vm.Placed(f.Spreads(corev1.LabelHostname, corev1.DoNotSchedule, f.Matching(f.PoolLabel, "workers")))
		}
		if parts = append(parts, vm); i < 5000 {
			parts = append(parts, f.Node(host))
		}
	}
	in := f.Input(parts)
	for b.Loop() {
		Glance(usage.Build(in), policy.Default())
	}
}
