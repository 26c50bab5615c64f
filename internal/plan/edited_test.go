package plan_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// The files are what the first release's 'plan -o json' made of these clusters.
func TestPlanFilesOfTheFirstReleaseStillRun(t *testing.T) {
	for name, tc := range map[string]struct {
		parts f.Parts
		want  list
	}{
		"swap": {swapNeeded(), list{"busy a>b 1", "quiet b>a 2"}},
		"room": {roomNeeded("b"), list{"filler b>c 1", "one a>b 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join("testdata", "released-"+name+".json")
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			moves, err := plan.ReadMoves(file, data)
			if err != nil {
				t.Fatal(err)
			}
			s := f.Snapshot(tc.parts)
			wantRoutes(t, plan.Approved(s, policy.Default(), moves, nil), tc.want...)
			// The first move has had its try, and has left everything where it was.
			wantRoutes(t, plan.Approved(s, policy.Default(), moves, moves[:1]))
		})
	}
}

func TestHalfOfASwapDoesNotRunAlone(t *testing.T) {
	s := f.Snapshot(swapNeeded())
	moves := throughFile(t, plan.Make(s, policy.Default()))
	withoutRole := moves[1]
	withoutRole.Role = ""
	for name, tc := range map[string]struct {
		half move.Move
		want move.Reason
	}{
		"first":                   {moves[0], move.TargetTooHot},
		"second":                  {moves[1], move.StepBroken},
		"second without its role": {withoutRole, move.AboveCeiling},
	} {
		t.Run(name, func(t *testing.T) {
			made := plan.Approved(s, policy.Default(), []move.Move{tc.half}, nil)
			if wantRoutes(t, made); len(made.Skipped) != 1 || made.Skipped[0].Reason != tc.want {
				t.Errorf("skipped %+v, want %s", made.Skipped, tc.want)
			}
		})
	}
}

// everyGoal finds none of the test's workloads too old, and only an empty node underused.
func everyGoal() policy.Policy {
	p := policy.Default()
	p.Goals.Taints = []policy.Taints{{}}
	p.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0}}
	p.Goals.Lifetime = []policy.Lifetime{{MaxAge: new(1000 * time.Hour)}}
	return p
}

// edits returns the move under every goal and role, with a reason that claims either role.
func edits(m move.Move) (all []move.Move) {
	for _, m.Goal = range plan.Goals() {
		for _, m.Role = range []move.Role{"", move.MakesRoom, move.SwapsBack} {
			for _, m.Reason = range []string{"it makes room for default/other", "it changes places with the busier default/other"} {
				if m.Goal != move.Lifecycle || m.Action == move.Evict {
					all = append(all, m)
				}
			}
		}
	}
	return all
}

func TestAnEditWaivesNoCheck(t *testing.T) {
	loads := func(a, b, c float64) *f.ReadingsBuilder {
		return f.Readings().Node("a", a, 0.2).Node("b", b, 0.2).Node("c", c, 0.2).VM("it", "a", 2, 2).Pod("it", "a", 2, 1).VM("other", "b", 0.1, 1)
	}
	vm, pod := func() *f.VMBuilder { return f.VM("it").On("a") }, func() *f.PodBuilder { return f.Pod("it").App("web").On("a") }
	// A pod would land on b, which is the only other node that is open.
	nodes, calm := f.Parts{f.Node("a").Taint("k", corev1.TaintEffectPreferNoSchedule), f.Node("b"), f.Node("c").Cordoned()}, loads(0.5, 0.1, 0.5)
	emptyDir := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	justMade := func(p *corev1.Pod) { p.CreationTimestamp.Time = f.Now.Add(-7 * time.Minute) }
	replaced := f.History(move.Record{
		Action: move.Evict, Name: "earlier", Owner: "ReplicaSet/web", From: "c", To: "a", Landed: "a", Result: move.Succeeded,
		Started: f.Now.Add(-8 * time.Minute), Ended: f.Now.Add(-7 * time.Minute),
	})
	for name, tc := range map[string]struct {
		parts  f.Parts
		action move.Action
		// want is the reason under the goal Rules. It is empty for a move that does no harm.
		want move.Reason
	}{
		"harmless migration": {f.Parts{nodes, vm(), calm}, move.Migrate, ""},
		"harmless eviction":  {f.Parts{nodes, pod(), calm}, move.Evict, ""},
		"CPU ceiling":        {f.Parts{nodes, vm(), loads(0.9, 0.8, 0.9)}, move.Migrate, move.AboveCeiling},
		"hot target":         {f.Parts{nodes, vm(), loads(0.2, 0.6, 0.2)}, move.Migrate, move.TargetTooHot},
		"a VM's cooldown":    {f.Parts{nodes, vm().MigratedFrom("c", 10*time.Minute), calm}, move.Migrate, move.CoolingDown},
		"a pod's cooldown":   {f.Parts{nodes, pod().With(justMade), replaced, calm}, move.Evict, move.CoolingDown},
		"avoided node": {
			f.Parts{f.Nodes("a", "c"), f.Node("b").Taint("DeletionCandidateOfClusterAutoscaler", corev1.TaintEffectPreferNoSchedule), vm(), calm},
			move.Migrate, move.NodeAvoided,
		},
		"DaemonSet pod": {f.Parts{nodes, pod().OwnedBy("DaemonSet", "agent"), calm}, move.Evict, move.Protected},
		"bare pod":      {f.Parts{nodes, pod().Bare(), calm}, move.Evict, move.Protected},
		"local storage": {f.Parts{nodes, pod().With(emptyDir), calm}, move.Evict, move.Protected},
		"critical pod":  {f.Parts{nodes, pod().Priority(policy.SystemCritical), calm}, move.Evict, move.Protected},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.Snapshot(tc.parts, f.VM("other").On("b"), f.VM("stays").On("a"))
			for _, m := range edits(move.Move{Action: tc.action, Namespace: f.DefaultNamespace, Name: "it", From: "a", To: "b", Step: "edited"}) {
				checkEdit(t, s, m, tc.want)
			}
		})
	}
}

// checkEdit approves the edited move of the workload "it": alone, and in a step with a move the other way.
func checkEdit(t *testing.T, s *usage.Cluster, m move.Move, want move.Reason) {
	t.Helper()
	alone := plan.Approved(s, everyGoal(), []move.Move{m}, nil)
	var got move.Reason
	for _, skip := range alone.Skipped {
		got = skip.Reason
	}
	if m.Goal == move.Rules && m.Role == "" && got != want {
		t.Errorf("as Rules: skipped %+v, want %q", alone.Skipped, want)
	}
	plans := []*plan.Plan{alone}
	for _, other := range edits(move.Move{Action: move.Migrate, Namespace: f.DefaultNamespace, Name: "other", From: "b", To: "a", Step: "edited"}) {
		if other.Goal == m.Goal && other.Reason == m.Reason {
			plans = append(plans, plan.Approved(s, everyGoal(), []move.Move{m, other}, nil), plan.Approved(s, everyGoal(), []move.Move{other, m}, nil))
		}
	}
	for _, made := range plans {
		if want != "" && slices.ContainsFunc(made.Moves, func(m move.Move) bool { return m.Name == "it" }) || len(marks(made)) > 0 {
			t.Fatalf("as %s with the role %q: %q are planned, and %q marked", m.Goal, m.Role, routes(made.Moves), marks(made))
		}
	}
}
