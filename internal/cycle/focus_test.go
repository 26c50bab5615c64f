package cycle

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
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

// largeLoad reads nodes alone, and notes whose workloads it is then asked for.
type largeLoad struct {
	nodes usage.Readings
	asked []string
}

func (l *largeLoad) Readings(context.Context, time.Time, []*corev1.Node, policy.Policy) (usage.Readings, error) {
	return l.nodes, nil
}

func (l *largeLoad) Workloads(_ context.Context, _ time.Time, _ []*corev1.Node, _ policy.Policy, focus usage.Focus) (usage.Readings, error) {
	l.asked = focus.Nodes
	return l.nodes, nil
}

// One host's limit defers most of the route's first steps, so a late step is in the first wave.
func TestEverySourceOfTheFirstWaveIsRead(t *testing.T) {
	readings, parts := fixture.Readings(), fixture.Parts{}
	for i, name := range []string{"piled", "roomy", "late", "other"} {
		parts = append(parts, fixture.Node(name).Zone(fmt.Sprint(i/2)).Offers(corev1.ResourceCPU, "256").Offers(corev1.ResourceMemory, "1Ti"))
		readings.Node(name, 0.2, 0.2)
	}
	pair := func(pool, node, zone string) {
		for i := range 2 {
			parts = append(parts, fixture.VM(fmt.Sprint(pool, "-", i)).On(node).Size(1, "2Gi").Pool(pool).Placed(fixture.Selects(corev1.LabelTopologyZone, zone)))
		}
	}
	for i := range mostInFocus + 5 {
		pair(fmt.Sprint("a", i), "piled", "0")
	}
	pair("b", "late", "1")
	in := fixture.Input(parts, readings)
	in.Readings.Short.WorkloadsOn, in.Readings.Long = []string{}, in.Readings.Short
	load, c := &largeLoad{nodes: in.Readings}, (&fake{objects: in.Objects}).cycle()
	c.Load = load
	if _, err := c.Preview(t.Context(), Balance{}); err != nil || !slices.Equal(load.asked, []string{"late", "piled"}) {
		t.Errorf("the workloads of %q were read, want those of late and piled: %v", load.asked, err)
	}
}

func TestAHotNodeBringsPartnersForASwapIntoFocus(t *testing.T) {
	draft := &plan.Plan{Nodes: []plan.Node{
		{Name: "hot", Class: threshold.Hot, ClassAfter: threshold.Cool},
		{Name: "cool", Class: threshold.Cool, HasVMToSwap: true},
		{Name: "empty", Class: threshold.Cool},
		{Name: "of another group", Group: "other", Class: threshold.Cool, HasVMToSwap: true},
	}}
	same(t, "focus", []string{"cool", "hot"}, focusOf(draft, nil).Nodes)
}
