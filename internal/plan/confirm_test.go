package plan_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func TestConfirm(t *testing.T) {
	balance := func(s *usage.Cluster) *plan.Plan { return plan.Make(s, policy.Default()) }
	drain := func(s *usage.Cluster) *plan.Plan { return plan.Drain(s, policy.Default(), []string{"a"}) }
	// Only b has room for x, which leaves a for either task. The others run far away, but for the neighbour.
	vms := f.Parts{
		f.Nodes("a", "b"), f.Node("far").Cordoned(), f.Node("away").Cordoned(),
		f.VM("x").On("a").Pool("p"), f.VM("y").On("a").Pool("p").NotMigratable(), f.VM("neighbour").On("a").Annotate(wellknown.HoldAnnotation, "true"),
	}
	for i := range 5 {
		vms = append(vms, f.VM(fmt.Sprint("other", i)).On([]string{"far", "away"}[i%2]).Annotate(wellknown.HoldAnnotation, "true"))
	}
	migrating := func(vm, to string) f.Part {
		return f.Migration("of-"+vm, vm).To(to).TargetOn(to).Phase(virtv1.MigrationRunning)
	}
	var everySlot f.Parts
	for i := range 5 {
		everySlot = append(everySlot, migrating(fmt.Sprint("other", i), []string{"away", "far"}[i%2]))
	}
	cordon := f.Edit(func(in *usage.Input) { in.Objects.Nodes[1].Spec.Unschedulable = true })
	evacuation := f.Migration("evacuation", "other0").Evacuation("far")

	pods := f.Parts{f.Nodes("a", "b", "c"), f.Pod("x").App("web").On("a"), f.Pod("y").App("web").On("a"), f.Pod("z").App("web").On("a")}
	evicted := f.History(move.Record{Action: move.Evict, Name: "z", UID: f.UID("z"), Owner: "ReplicaSet/web", From: "a", To: "c", Started: f.Now})
	for name, tc := range map[string]struct {
		task   func(*usage.Cluster) *plan.Plan
		before f.Parts
		since  f.Part
		want   move.Reason
	}{
		"nothing changed":                    {balance, vms, f.Parts{}, ""},
		"a migration elsewhere":              {balance, vms, migrating("other0", "away"), ""},
		"an evacuation waits":                {balance, vms, evacuation, move.LimitReached},
		"the slots are taken":                {balance, vms, everySlot, move.LimitReached},
		"the room is taken":                  {balance, vms, f.Pod("large").On("b").Requests(corev1.ResourceMemory, "62Gi"), move.InsufficientResources},
		"the destination is cordoned":        {balance, vms, cordon, move.NodeUnavailable},
		"a neighbour is leaving":             {balance, vms, migrating("neighbour", "far"), move.Settling},
		"a VM is coming to the destination":  {balance, vms, migrating("other0", "b"), move.Settling},
		"the VM is migrating":                {balance, vms, migrating("x", "b"), move.Busy},
		"no sibling was evicted":             {balance, pods, f.Parts{}, ""},
		"a sibling was evicted":              {balance, pods, evicted, move.OwnerDisrupted},
		"drain: a neighbour is leaving":      {drain, vms, migrating("neighbour", "far"), ""},
		"drain: a VM is coming":              {drain, vms, migrating("other0", "b"), ""},
		"drain: an evacuation waits":         {drain, vms, evacuation, move.LimitReached},
		"drain: the room is taken":           {drain, vms, f.Pod("large").On("b").Requests(corev1.ResourceMemory, "62Gi"), move.InsufficientResources},
		"drain: the destination is cordoned": {drain, vms, cordon, move.NodeUnavailable},
		"drain: a sibling was evicted":       {drain, pods, evicted, move.OwnerDisrupted},
	} {
		t.Run(name, func(t *testing.T) {
			planned := f.Snapshot(tc.before)
			made := tc.task(planned)
			if first := made.FirstWave(); len(first) != 1 || first[0].Name != "x" {
				t.Fatalf("the plan is %q, want x alone in its first wave", routes(made.Moves))
			}
			steps, postponed := made.Confirm(planned, f.Snapshot(tc.before, tc.since))
			var got move.Reason
			for _, skip := range postponed {
				got = skip.Reason
			}
			if got != tc.want || len(steps)+len(postponed) != 1 {
				t.Errorf("%d steps may start, and %+v are postponed; want the reason %q", len(steps), postponed, tc.want)
			}
		})
	}
}

func TestConfirmAsksTheScopeAboutTheDestinationAgain(t *testing.T) {
	p := policy.Base()
	p.Goals.Taints = []policy.Taints{{Scope: policy.Scope{Destinations: labels.SelectorFromSet(labels.Set{"licensed": "yes"})}}}
	for name, workload := range map[string]f.Part{"a VM": f.VM("x").On("a"), "a pod": f.Pod("x").App("web").On("a")} {
		licensed := func(value string) *usage.Cluster {
			return f.Snapshot(f.Node("a").Taint("k", corev1.TaintEffectNoSchedule), f.Node("b").Label("licensed", value), workload)
		}
		planned := licensed("yes")
		for value, want := range map[string]int{"yes": 1, "no": 0} {
			if steps, postponed := plan.Make(planned, p).Confirm(planned, licensed(value)); len(steps) != want || len(postponed) != 1-want {
				t.Errorf("%s, licensed=%s: %d steps may start, and %+v are postponed", name, value, len(steps), postponed)
			}
		}
	}
}
