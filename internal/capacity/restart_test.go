package capacity

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestALostVMRestartsWithoutItsPast(t *testing.T) {
	apart := f.Apart(corev1.LabelTopologyZone, f.Matching("k", "v"))
	for name, tc := range map[string]struct {
		parts    f.Parts
		stranded int
	}{
		"on an older CPU":      {f.Parts{f.Node("a").CPUModel(f.DefaultVendor, "Newer", f.DefaultModel), f.Node("b"), f.VM("one").On("a")}, 0},
		"in its own zone":      {f.Parts{f.Node("a").Zone("z"), f.Node("b").Zone("z"), f.VM("one").On("a").Label("k", "v").Placed(apart)}, 0},
		"but not past a taint": {f.Parts{f.Node("a"), f.Node("b").Taint("x", corev1.TaintEffectNoSchedule), f.VM("one").On("a")}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.Snapshot(tc.parts)
			if got := Assess(s, policy.Default(), "").Hosts[0].Stranded; len(got) != tc.stranded {
				t.Errorf("stranded %+v, want %d", got, tc.stranded)
			}
		})
	}
}

func TestNewHostsAreSpreadOverTheRacks(t *testing.T) {
	var parts f.Parts
	for _, rack := range []string{"a", "b", "c"} {
		parts = append(parts, f.Node(rack).Label("rack", "rack-"+rack), f.VM("on-"+rack).On(rack).Size(2, "60Gi"))
	}
	for count, want := range map[int]int{1: 2, 2: 6} {
		p := policy.Default()
		p.Failover = &policy.Failover{Count: count, TopologyKey: "rack"}
		r := Assess(f.Snapshot(parts), p, "")
		if len(r.Unmet) > 0 || len(r.Growth) != 1 || r.Growth[0].Add != want || len(r.Growth[0].Across) != 1+count {
			t.Errorf("for the loss of %d, want %d hosts, got %+v and %+v", count, want, r.Growth, r.Unmet)
		}
	}
}

func TestAHostForAPendingVMComesWithOneForItsFailover(t *testing.T) {
	parts := f.Parts{f.Nodes("a", "b"), f.VM("x").On("a").Size(2, "20Gi").NotMigratable(), f.VM("y").On("b").Size(2, "20Gi").NotMigratable()}
	p := policy.Default()
	p.Failover = &policy.Failover{Count: 1}
	r := Assess(f.Snapshot(parts, f.VM("new").Size(2, "55Gi").Pending()), p, "")
	expect(t, []Growth{{Group: "default", Hosts: 2, Add: 2, Like: "a", PendingVMs: 1, ForFailover: true}}, r.Growth)
}

func TestABackOffMakesNoHostNeeded(t *testing.T) {
	at := f.Now.Add(-2 * time.Minute)
	r := Assess(f.Snapshot(
		f.Nodes("a", "b"), f.VM("x").On("a").Size(2, "20Gi"), f.VM("y").On("b").Size(2, "20Gi"), f.VM("new").Size(2, "55Gi").Pending(),
		f.History(move.Record{
			Action: move.Migrate, Name: "earlier", Goal: move.Pending, From: "a", To: "b", Result: move.Succeeded, Started: at, Ended: at,
			Room: move.Room{Namespace: f.DefaultNamespace, Name: "new", Node: "a", Moves: 1},
		}),
	), policy.Default(), "")
	if len(r.Admissions) != 1 || len(r.Growth) > 0 {
		t.Errorf("got %+v and %+v", r.Admissions, r.Growth)
	}
}

func TestWhyNoHostWouldDo(t *testing.T) {
	r := Assess(f.Snapshot(
		f.Node("a"), f.VM("x").On("a"), f.VM("huge").Size(2, "99Gi").Pending(), f.VM("odd").Pending().Placed(f.Selects("gpu", "yes")),
	), policy.Default(), "")
	expect(t, []Unmet{
		{PendingVM, f.DefaultNamespace, "huge", "a has 64Gi memory in all, and it requests 99Gi memory"},
		{PendingVM, f.DefaultNamespace, "odd", "a lacks the label gpu=yes"},
	}, r.Unmet)
}
