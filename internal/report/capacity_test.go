package report

import (
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

func TestCapacity(t *testing.T) {
	exposure := capacity.Exposure{Cluster: "clusters-blue", Place: "host-1", Workers: capacity.Share{Lost: 3, Of: 3}, Etcd: capacity.Share{Lost: 1, Of: 3}, Down: true}
	room := capacity.Room{ByRequests: 4, UnderCeilings: 2}
	document := OfCapacity(&capacity.Report{
		Created: time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC),
		Hosts: []capacity.Loss{{
			Name: "host-1", VMs: 3, Clusters: []capacity.Exposure{exposure},
			Stranded: []capacity.StrandedVM{{Namespace: "clusters-blue", Name: "workers-1", Reason: move.InsufficientResources, Detail: "host-2 is full"}},
		}},
		Zones: []capacity.Loss{}, Domains: []capacity.Loss{}, Sizes: []capacity.Size{}, Admissions: []move.Room{},
		Clusters: []capacity.HostedCluster{{Name: "clusters-blue", WorstHost: &exposure, Autoscaler: &capacity.Autoscaler{Allowed: 5, Alone: room, Together: room}}},
		Pools:    []capacity.Pool{{Namespace: "clusters-blue", Name: "workers", Cluster: "clusters-blue", VMs: 3, Min: new(1), Max: new(8), More: &room}},
		Growth:   []capacity.Growth{{Group: "large", Hosts: 2, Add: 1, Like: "host-1", PendingVMs: 2}},
		Unmet:    []capacity.Unmet{{Need: capacity.PendingVM, Namespace: "lab", Name: "gpu", Detail: "host-1 lacks the label gpu=true"}},
		Spare:    []string{"host-3"},
		Warnings: []string{},
	})
	for name, format := range map[string]Format{"capacity.txt": Table, "capacity.json": JSON} {
		var out strings.Builder
		if err := format.Write(&out, document, false); err != nil {
			t.Fatal(err)
		}
		golden(t, name, out.String())
	}
}

func TestTheSummaryDoesNotContradictItself(t *testing.T) {
	holds := &capacity.Failover{Count: 1, Failover: plan.Failover{HasRoom: true}}
	for want, r := range map[string]*capacity.Report{
		"holds. 1 host could go.":                          {Failover: holds, Spare: []string{"a"}},
		"could go, if no room is kept for a failure":       {Spare: []string{"a"}},
		"but not once the VMs that need room have it. Add": {Failover: holds, Growth: []capacity.Growth{{Add: 1, ForFailover: true}}},
	} {
		if got := strings.Join(OfCapacity(r).summary(), " "); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestTheAnswerAboutAStuckMigration(t *testing.T) {
	e := Explanation{Explanation: &plan.Explanation{
		Subject: plan.Subject{Kind: plan.OfVM, Namespace: "lab", Name: "big"}, Node: plan.Host{Name: "old"},
		Goals:      []plan.GoalFinding{{Goal: move.Pending, Finding: plan.Moves, Problem: "other VMs make room"}},
		Restraints: []plan.Restraint{{Detail: "a migration is under way"}},
	}}
	if got := e.answer(); got != "vm lab/big waits on old: other VMs make room." {
		t.Errorf("got %q", got)
	}
}

func TestTheSummaryCountsOnlyRoomThatIsWhole(t *testing.T) {
	one := func(left int, result move.Result) Move {
		return Move{Move: move.Move{Room: move.Room{Namespace: "vms", Name: "large", Node: "a", Moves: left}}, Result: result}
	}
	for name, c := range map[string]struct {
		document Document
		served   bool
	}{
		"both are planned":  {Document{Mode: DryRun, Moves: []Move{one(2, ""), one(2, "")}}, true},
		"one was deleted":   {Document{Mode: DryRun, Moves: []Move{one(2, "")}}, false},
		"in two plans":      {Document{Mode: Automatic, Moves: []Move{one(2, move.Succeeded), one(1, move.Succeeded)}}, true},
		"the second failed": {Document{Mode: Automatic, Moves: []Move{one(2, move.Succeeded), one(1, move.Failed)}}, false},
	} {
		if got := c.document.roomSummary(); (len(got) > 0) != c.served {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
