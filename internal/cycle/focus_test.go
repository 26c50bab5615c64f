package cycle

import (
	"fmt"
	"slices"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func TestTheFocusIsSourcesThenTheHottestAndRecentMoves(t *testing.T) {
	draft := &plan.Plan{
		Moves:   []move.Move{{From: "source"}, {From: "source"}},
		Blocked: []move.Blocked{{Node: "blocked"}},
		Nodes:   []plan.Node{{Name: "cool", Class: threshold.Cool}},
	}
	if got := focusOf(draft, nil); got.Moved || !slices.Equal(got.Nodes, []string{"blocked", "source"}) {
		t.Errorf("got %+v", got)
	}
	want := []string{"left", "source"}
	for i := range 100 {
		name := fmt.Sprint("hot-", i)
		draft.Nodes = append(draft.Nodes, plan.Node{Name: name, Class: threshold.Hot, LoadBefore: float64(i) / 100})
		if i > 100-mostInFocus {
			want = append(want, name)
		}
	}
	slices.Sort(want)
	if got := focusOf(draft, []string{"left", "", "source"}); !got.Moved || !slices.Equal(got.Nodes, want) {
		t.Errorf("got %+v, want %q", got, want)
	}
}
