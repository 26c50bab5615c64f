package cluster_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const blue = "clusters-blue"

func hoursAgo(hours time.Duration) metav1.Time {
	return metav1.NewTime(fixture.Now.Add(-hours * time.Hour))
}

// worker is a VM of the pool, with its Machine.
func worker(name, node, set string, hours time.Duration) fixture.Part {
	machine := &object.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: blue, Name: "machine-" + name, CreationTimestamp: hoursAgo(hours),
		Annotations:     map[string]string{wellknown.MachinePoolAnnotation: "clusters/workers"},
		OwnerReferences: []metav1.OwnerReference{{Kind: "MachineSet", Name: set, Controller: new(true)}},
	}}
	machine.Spec.InfrastructureRef.Kind, machine.Spec.InfrastructureRef.Name = "KubevirtMachine", name
	return fixture.Parts{
		fixture.VM(name).In(blue).On(node).Pool("workers").Label("capk.cluster.x-k8s.io/kubevirt-machine-name", name).
			With(func(v *vmi) { v.CreationTimestamp = hoursAgo(hours) }),
		fixture.Edit(func(in *usage.Input) { in.Objects.Machines = append(in.Objects.Machines, machine) }),
	}
}

// nodePool has been upgrading for three hours, if it is given a way to.
func nodePool(replicas int, upgradeType string) fixture.Part {
	pool := &object.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: "clusters", Name: "workers"}}
	pool.Spec.ClusterName, pool.Spec.Replicas, pool.Spec.Management.UpgradeType = "blue", &replicas, upgradeType
	pool.Status.Conditions = []object.PoolCondition{
		{Type: "UpdatingVersion", Status: metav1.ConditionTrue, Since: hoursAgo(3)},
		{Type: "UpdatingConfig", Status: metav1.ConditionFalse, Since: hoursAgo(0)},
	}
	return fixture.Edit(func(in *usage.Input) { in.Objects.NodePools = append(in.Objects.NodePools, pool) })
}

func TestWhichVMsAreAboutToBeDeleted(t *testing.T) {
	deleted := fixture.Edit(func(in *usage.Input) { in.Objects.Machines[0].DeletionTimestamp = new(hoursAgo(0)) })
	marked := fixture.Edit(func(in *usage.Input) { in.Objects.Machines[0].Annotations[wellknown.DeleteMachineAnnotation] = "" })
	unseen := fixture.Edit(func(in *usage.Input) { in.Objects.Machines = nil })
	paused := func(until string) fixture.Part {
		return fixture.Edit(func(in *usage.Input) { in.Objects.NodePools[0].Spec.PausedUntil = until })
	}
	hosted := &object.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "clusters", Name: "blue"}}
	hosted.Spec.PausedUntil = "true"
	clusterPaused := fixture.Edit(func(in *usage.Input) { in.Objects.HostedClusters = append(in.Objects.HostedClusters, hosted) })
	later := fixture.Edit(func(in *usage.Input) { in.Now = in.Now.Add(5 * time.Hour) })
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  string
	}{
		"a pool at rest":                 {fixture.Parts{nodePool(2, "")}, ""},
		"a Machine being deleted":        {fixture.Parts{deleted}, "x"},
		"a mark in a shrinking pool":     {fixture.Parts{nodePool(1, ""), marked}, "x"},
		"a mark in a steady pool":        {fixture.Parts{nodePool(2, ""), marked}, ""},
		"scaled to 0":                    {fixture.Parts{nodePool(0, "")}, "x y"},
		"an upgrade in place":            {fixture.Parts{nodePool(2, "InPlace")}, ""},
		"an upgrade with no new VM":      {fixture.Parts{nodePool(2, "Replace")}, "x y"},
		"an upgrade under way":           {fixture.Parts{nodePool(2, "Replace"), worker("z", "a", "new", 2)}, "x y"},
		"the old set grows meanwhile":    {fixture.Parts{nodePool(3, "Replace"), worker("z", "a", "new", 2), worker("w", "a", "old", 1)}, "w x y"},
		"a second upgrade overtakes":     {fixture.Parts{nodePool(2, "Replace"), worker("z", "a", "new", 2), worker("w", "a", "newer", 1)}, "x y z"},
		"a paused upgrade":               {fixture.Parts{nodePool(2, "Replace"), paused("true")}, ""},
		"paused until tomorrow":          {fixture.Parts{nodePool(2, "Replace"), paused("2026-03-03T00:00:00Z")}, ""},
		"a pause that has ended":         {fixture.Parts{nodePool(2, "Replace"), paused("2026-03-01T00:00:00Z")}, "x y"},
		"a paused hosted cluster":        {fixture.Parts{nodePool(2, "Replace"), clusterPaused}, ""},
		"a paused scale-down":            {fixture.Parts{nodePool(0, ""), paused("true"), marked}, ""},
		"deleted in spite of a pause":    {fixture.Parts{nodePool(2, ""), paused("true"), deleted}, "x"},
		"an upgrade that is stuck":       {fixture.Parts{nodePool(2, "Replace"), worker("z", "a", "new", 2), later}, ""},
		"stuck before its first Machine": {fixture.Parts{nodePool(2, "Replace"), later}, ""},
		"stuck, Machines unknown":        {fixture.Parts{nodePool(2, "Replace"), unseen, later}, ""},
		"an upgrade, Machines unknown":   {fixture.Parts{nodePool(2, "Replace"), worker("z", "a", "new", 2), unseen}, "x y"},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(worker("x", "a", "old", 100), worker("y", "b", "old", 100), tc.parts)
			check(t, "about to be deleted", tc.want, names(slices.DeleteFunc(slices.Clone(s.Workloads), func(w *cluster.Workload) bool {
				return w.Busy.Reason != move.AboutToBeDeleted
			})))
		})
	}
}

// Counted with the old VMs, the pool would look evenly spread.
func TestNewVMsAreSpreadAsIfTheOldHadGone(t *testing.T) {
	s := build(worker("old-1", "b", "old", 100), worker("old-2", "b", "old", 100), worker("old-3", "c", "old", 100), worker("old-4", "c", "old", 100),
		worker("new-1", "a", "new", 2), worker("new-2", "a", "new", 2), worker("new-3", "a", "new", 1), nodePool(6, "Replace"))
	var destinations []string
	for _, m := range plan.Make(s, policy.Default()).Moves {
		destinations = append(destinations, m.Name[:3]+" to "+m.To)
	}
	slices.Sort(destinations)
	check(t, "moves", []string{"new to b", "new to c"}, destinations)
}

func TestRequiredTermsStillCountARetiringVM(t *testing.T) {
	pool := fixture.Matching("hypershift.openshift.io/nodepool-name", "workers")
	s := build(worker("x", "a", "old", 100), nodePool(0, ""), fixture.Pod("p").In(blue).On("b").Placed(fixture.Apart(corev1.LabelHostname, pool)))
	if refs := fixture.Workload(t, s, "x").Terms; len(refs) != 1 || !refs[0].Term.Required {
		t.Errorf("got the ties %v, want only that to the required term", refs)
	}
}

func TestWhatKeepsANode(t *testing.T) {
	const safe, undisturbed = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
	pod := func(key, value string) *fixture.PodBuilder {
		return fixture.Pod("w").On("a").Annotate(key, value).With(func(p *corev1.Pod) { p.Status.StartTime = new(hoursAgo(2)) })
	}
	for name, tc := range map[string]struct {
		part fixture.Part
		want bool
	}{
		"unsafe to evict":                    {pod(safe, "false"), true},
		"safe to evict":                      {pod(safe, "true"), false},
		"terminating":                        {pod(safe, "false").Terminating(), false},
		"a DaemonSet's, unsafe to evict":     {pod(safe, "false").OwnedBy("DaemonSet", "d"), false},
		"a DaemonSet's, not to be disrupted": {pod(undisturbed, "true").OwnedBy("DaemonSet", "d"), true},
		"for a time":                         {pod(undisturbed, "3h"), true},
		"for a time that has passed":         {pod(undisturbed, "1h"), false},
		"a VM":                               {fixture.VM("w").On("a").Annotate(undisturbed, "true"), true},
	} {
		check(t, name, tc.want, fixture.Workload(t, build(tc.part), "w").DoNotDisrupt != "")
	}
}
