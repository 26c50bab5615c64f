package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestMovesWaitWhileHostsAreFailing(t *testing.T) {
	for name, tc := range map[string]struct {
		lost   int
		ago    time.Duration
		paused move.Reason
		moves  int
	}{
		"two of five, just now": {2, time.Minute, move.HostsFailing, 0},
		"exactly a fifth":       {1, time.Minute, "", 1},
		"two of five, long ago": {2, 11 * time.Minute, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			in := fixture.Input(fixture.Nodes("a", "b", "c", "d", "e"), fixture.VM("one").On("e").Pool("blue"), fixture.VM("two").On("e").Pool("blue"))
			for _, n := range in.Objects.Nodes[:tc.lost] {
				n.Status.Conditions = []corev1.NodeCondition{
					{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(in.Now.Add(-tc.ago))},
				}
			}
			made := plan.Make(usage.Build(in), policy.Default())
			if made.Vitals.Paused != tc.paused || len(made.Moves) != tc.moves {
				t.Errorf("paused for %q with %d moves, want %q and %d", made.Vitals.Paused, len(made.Moves), tc.paused, tc.moves)
			}
		})
	}
}
