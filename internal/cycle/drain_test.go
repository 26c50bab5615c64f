package cycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func (f *fake) Edit(ctx context.Context, node string, _ NodeEdit) error {
	return f.write(ctx, "cordon", node)
}

// lingering is a cluster whose node "hot" has the pod ns/last until a time.
type lingering struct {
	*fake
	until time.Duration
	// uncordonedAt is when someone takes the cordon off, unless it is 0.
	uncordonedAt time.Duration
}

func (l lingering) Objects(context.Context) (object.Lists, error) {
	objects := object.Lists{Nodes: []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "hot"}}}}
	objects.Nodes[0].Spec.Unschedulable = slices.Contains(l.writes, "cordon hot") && (l.uncordonedAt == 0 || l.elapsed < l.uncordonedAt)
	if l.elapsed < l.until {
		objects.Pods = []*object.Pod{object.NewPod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "last"},
			Spec:       corev1.PodSpec{NodeName: "hot"}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
		})}
	}
	return objects, nil
}

func TestDrain(t *testing.T) {
	one := []move.Move{migration("a")}
	blocker := []move.Blocked{{Namespace: "ns", Name: "last", Node: "hot", Reason: move.Held, Detail: "it is held"}}
	for name, c := range map[string]struct {
		world                          fake
		node                           string
		partial, emptied               bool
		lingers, timeout, uncordonedAt time.Duration
		writes, err                    string
	}{
		"it cordons first, and touches no taint": {world: fake{moves: one}, writes: "cordon hot, start a", emptied: true},
		"an unknown node":                        {world: fake{moves: one}, node: "hto", err: `no such node: ["hto"]`},
		"a blocker":                              {world: fake{moves: one, blocked: blocker}, lingers: time.Hour, err: "ns/last on hot: Held: it is held"},
		"a blocker with --partial":               {world: fake{moves: one, blocked: blocker}, lingers: time.Hour, partial: true, writes: "cordon hot, start a"},
		"a cordon that risks a guest":            {world: fake{moves: one, blocked: []move.Blocked{{Node: "hot", Reason: move.UnsafeEvacuation}}}, partial: true, err: "guests at risk"},
		"no move without the cordon":             {world: fake{moves: one, failing: map[string]error{"cordon": errors.New("forbidden")}}, err: "cordon hot: forbidden"},
		"it waits for what is leaving":           {lingers: 5 * time.Minute, writes: "cordon hot", emptied: true},
		"but not for ever":                       {lingers: time.Hour, writes: "cordon hot", err: "without a move: ns/last is still on hot"},
		"a time-out says how long":               {lingers: time.Hour, timeout: 2 * time.Hour, writes: "cordon hot", emptied: true},
		"a time-out that passes":                 {lingers: time.Hour, timeout: time.Minute, writes: "cordon hot", err: "passed before the nodes were empty"},
		"an uncordon calls it off":               {lingers: time.Hour, uncordonedAt: time.Minute, writes: "cordon hot", err: "someone uncordoned hot before it was empty"},
		"it waits for a budget":                  {world: fake{moves: one, slotsFreeAt: time.Minute}, writes: "cordon hot, start a", emptied: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := &c.world
			cycle := f.cycle()
			cycle.Cluster, cycle.Nodes = lingering{f, c.lingers, c.uncordonedAt}, f
			nodes := slices.DeleteFunc([]string{"hot", "hot", c.node}, func(n string) bool { return n == "" })
			d := NewDrain(cycle, nodes)
			d.Partial, d.Timeout = c.partial, c.timeout
			f.draining = true
			d.plan = func(c *usage.Cluster, p policy.Policy, _ []string, _ ...string) *plan.Plan { return f.Plan(c, p, nil) }
			var outcome *Outcome
			rehearsal, err := d.Rehearse(t.Context())
			if err == nil {
				outcome, err = d.Run(t.Context(), rehearsal)
			}
			wantError(t, err, c.err)
			same(t, "writes", c.writes, strings.Join(f.writes, ", "))
			same(t, "cordoned", c.writes != "" && c.uncordonedAt == 0, outcome != nil && len(outcome.Cordoned) == 1)
			same(t, "emptied", c.emptied, outcome != nil && len(outcome.Emptied) == 1)
		})
	}
}

func TestTimeLeft(t *testing.T) {
	const gib = 1 << 30
	expected := ExpectedTime([]move.Move{{Wave: 1, MemoryBytes: 45 * gib}, {Wave: 1, MemoryBytes: gib}, {Wave: 2}}, gib)
	same(t, "at first", 75*time.Second, pace{}.scale(expected))
	same(t, "at half the speed", 150*time.Second, pace{expected: time.Minute, taken: 2 * time.Minute}.scale(expected))
}

// edits notes taint changes by their keys.
type edits struct{ *fake }

func (e edits) Apply(ctx context.Context, change plan.TaintChange) error {
	return e.write(ctx, "taint", "+"+strings.Join(change.Add, ",")+" -"+strings.Join(change.Remove, ","))
}

func TestCompactionsTaint(t *testing.T) {
	const set, lift = "taint +" + mark + " -", "taint + -" + mark
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		failing       map[string]error
		taken, writes string
	}{
		"before the first move":             {writes: "taint +key," + mark + " -; start a; clear"},
		"without load":                      {failing: map[string]error{"load": broken}, writes: set + "; start a; clear"},
		"while another has the load taints": {taken: "an operator", writes: set + "; start a; " + lift},
		"no move without it":                {failing: map[string]error{"taint": broken}, writes: "clear"},
	} {
		t.Run(name, func(t *testing.T) {
			m := migration("a")
			m.Traits.EmptiesNodes = true
			f := &fake{moves: []move.Move{m}, failing: c.failing, marks: []string{mark}}
			cycle := f.cycle()
			cycle.Tainter, cycle.TaintsTaken = edits{f}, c.taken
			_, err := f.run(t.Context(), cycle, Options{Wait: true})
			same(t, "failed", c.failing["taint"] != nil, err != nil)
			same(t, "writes", c.writes, strings.Join(f.writes, "; "))
		})
	}
}
