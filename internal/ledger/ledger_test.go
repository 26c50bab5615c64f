package ledger_test

import (
	"fmt"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func pool(t *testing.T) (l *ledger.Ledger, vm *cluster.Workload, a, b *cluster.Node) {
	t.Helper()
	s := fixture.Snapshot(fixture.Nodes("a", "b"), fixture.VM("one").On("a").Pool("blue"), fixture.VM("two").On("a").Pool("blue"),
		fixture.Readings().Node("a", 0.7, 0.3).Node("b", 0.1, 0.1).VM("one", "a", 3.3, 2))
	return ledger.New(s), fixture.Workload(t, s, "one"), s.Node("a"), s.Node("b")
}

func describe(l *ledger.Ledger) string {
	var all string
	for _, n := range l.Nodes {
		on := l.On(n)
		all += fmt.Sprintln(on.Assumed(), on.Reservations(), on.Requested(cluster.Memory), on.Use(usage.Short), on.Departures())
	}
	for _, term := range l.Terms {
		all += fmt.Sprintln(l.Tally(term).Assumed, len(l.Tally(term).Reserved))
	}
	return all
}

func TestALaunchedMoveHoldsRoomAtBothEndsUntilItLands(t *testing.T) {
	l, vm, a, b := pool(t)
	each := vm.Requests.Of(cluster.Memory)
	held := func() [2]int64 { return [2]int64{l.On(a).Requested(cluster.Memory), l.On(b).Requested(cluster.Memory)} }

	l.Start(vm, b)
	if got, want := held(), [2]int64{2 * each, each}; got != want || l.AssumedNode(vm) != b {
		t.Errorf("in flight, the nodes hold %v and its assumed node is %s, want %v and b", got, l.AssumedNode(vm).Name, want)
	}
	l.Finish()
	moved, sameVM, _, sameB := pool(t)
	moved.Move(sameVM, sameB)
	if got, want := held(), [2]int64{each, each}; got != want || describe(l) != describe(moved) {
		t.Errorf("landed, the nodes hold %v, want %v; the ledger is\n%swant\n%s", got, want, describe(l), describe(moved))
	}
}

func TestARewoundLedgerIsLikeANewOneAndStandsApart(t *testing.T) {
	l, vm, a, b := pool(t)
	fresh := describe(l)
	l.Move(vm, b)
	l.Start(vm, a)
	moved, rewound := describe(l), l.Rewound()
	if got := describe(rewound); got != fresh || rewound.Moved(vm) {
		t.Errorf("the rewound ledger is\n%swant\n%s", got, fresh)
	}
	rewound.Start(vm, b)
	if got := describe(l); got != moved {
		t.Errorf("the first ledger is now\n%swant\n%s", got, moved)
	}
}

func TestAFailedAttemptLeavesNoTrace(t *testing.T) {
	l, vm, a, b := pool(t)
	before := describe(l)
	l.Attempt(func() bool {
		l.Move(vm, b)
		l.Start(vm, a)
		l.Attempt(func() bool { l.Move(vm, b); return true })
		if describe(l) == before {
			t.Error("the moves changed nothing")
		}
		return false
	})
	if after := describe(l); after != before || l.Moved(vm) {
		t.Errorf("the ledger is\n%swant\n%s", after, before)
	}
}
