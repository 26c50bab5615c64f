package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

func TestNodesAreEmptiedOnlyOnceTheirMovesAreMade(t *testing.T) {
	for _, c := range []struct {
		mode   Mode
		result move.Result
		want   string
	}{{Preview, "", "1 node can go"}, {Automatic, underWay, "1 node can go"}, {Automatic, move.Succeeded, "1 node emptied"}} {
		d := OfPlan(&plan.Plan{Emptied: []string{"quiet"}, Moves: []move.Move{{Action: move.Migrate, From: "quiet", Wave: 1}}}, c.mode)
		d.Moves[0].Result = c.result
		if text := d.Text(false); !strings.Contains(text, c.want) || !strings.Contains(text, "\n  quiet\n") {
			t.Errorf("want %q and the node's name in:\n%s", c.want, text)
		}
	}
}

func TestEveryBlockerOfADrainIsNamed(t *testing.T) {
	p := &plan.Plan{}
	for i := range 3 * maxExamples {
		p.Blocked = append(p.Blocked, move.Blocked{Namespace: "ns", Name: fmt.Sprint("vm-", i), Goal: move.Drain, Reason: move.NotMigratable})
	}
	if text := OfPlan(p, Refused).Text(false); strings.Count(text, "ns/vm-") != len(p.Blocked) {
		t.Errorf("want %d blockers in:\n%s", len(p.Blocked), text)
	}
}
