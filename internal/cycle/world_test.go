package cycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

var epoch = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

// fake is a world that notes every write. Its planner wants each of the moves
// that has not been tried, one a wave, and a taint on the node "hot".
type fake struct {
	moves   []move.Move
	blocked []move.Blocked
	objects object.Lists
	// results says how a workload's move ends, if not in success; duration says when.
	results  map[string]move.Result
	duration time.Duration
	// failing holds the errors of calls, by their first word.
	failing map[string]error
	// slotsFreeAt is when the first wave stops being empty.
	slotsFreeAt time.Duration
	// marks are taints that the planner wants whatever the load, and draining makes it want no other.
	marks    []string
	draining bool
	// postpones is how many moves the last look holds back.
	postpones int
	// outage is how long the API server is unavailable, once a move has started.
	outage  time.Duration
	onWrite func(write string)

	elapsed time.Duration
	writes  []string
	inputs  []*usage.Cluster
}

func migration(name string) move.Move {
	return move.Move{Action: move.Migrate, Namespace: "ns", Name: name, From: "hot", To: "cool", Goal: move.Load}
}

func eviction(name string) move.Move {
	m := migration(name)
	m.Action = move.Evict
	return m
}

func (f *fake) cycle() *Cycle {
	c := New(World{Cluster: f, Load: f, Mover: f, Tainter: f, Clock: f}, policy.Default())
	c.confirm = f.confirm
	return c
}

func (f *fake) run(ctx context.Context, c *Cycle, opts Options) (*Outcome, error) {
	return newRun(c, balancing{f}, opts).withTaints(ctx)
}

func (f *fake) confirm(p *plan.Plan, _, _ *usage.Cluster) (steps []move.Step, postponed []plan.Skip) {
	for _, m := range p.FirstWave() {
		if f.postpones > 0 {
			f.postpones, postponed = f.postpones-1, append(postponed, plan.Skip{Move: m, Detail: "it is busy"})
		} else {
			steps = append(steps, move.NewStep("", m))
		}
	}
	return steps, postponed
}

func (f *fake) Plan(in *usage.Cluster, _ policy.Policy, _ func() bool) *plan.Plan {
	f.inputs = append(f.inputs, in)
	p, taints := &plan.Plan{Warnings: in.Warnings}, f.marks
	if in.TaintsTaken == "" && in.Readings.Fault == "" && !f.draining {
		taints = append([]string{"key"}, taints...)
	}
	if len(taints) > 0 {
		p.Taints = []plan.TaintChange{{Node: "hot", Add: taints}}
	}
	wave := 1
	if f.elapsed < f.slotsFreeAt {
		wave = 2
	}
	for _, m := range f.moves {
		if !slices.ContainsFunc(in.History, func(r move.Record) bool { return r.Name == m.Name }) {
			m.Wave, wave = wave, wave+1
			p.Moves = append(p.Moves, m)
		}
	}
	if f.elapsed < time.Minute {
		p.Blocked = f.blocked
	}
	return p
}

func (f *fake) write(ctx context.Context, verb, obj string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.failing[verb]; err != nil {
		return err
	}
	write := strings.TrimSpace(verb + " " + obj)
	f.writes = append(f.writes, write)
	if f.onWrite != nil {
		f.onWrite(write)
	}
	return nil
}

func (f *fake) Objects(context.Context) (object.Lists, error) {
	if f.elapsed < f.outage && len(f.writes) > 1 {
		return object.Lists{}, apierrors.NewServiceUnavailable("restarting")
	}
	return f.objects, f.failing["list"]
}

func (f *fake) Readings(context.Context, time.Time, []*corev1.Node, policy.Policy) (usage.Readings, error) {
	return usage.Readings{}, f.failing["load"]
}

func (f *fake) Start(ctx context.Context, m move.Move) (move.Record, error) {
	r := m.Record(f.Now())
	if f.results[m.Name] == move.Skipped {
		delete(f.results, m.Name)
		r.Result, r.Detail = move.Skipped, "a budget forbids it"
		return r, nil
	}
	return r, f.write(ctx, "start", m.Name)
}

func (f *fake) Follow(_ context.Context, r move.Record) (move.Record, error) {
	if err := f.failing["follow"]; err != nil || f.Now().Sub(r.Started) < f.duration {
		return r, err
	}
	r.Ended, r.Result, r.Landed = f.Now(), move.Succeeded, r.To
	if result := f.results[r.Name]; result != "" {
		r.Result, r.Landed, r.Detail = result, "", "as the test asked"
	}
	return r, nil
}

func (f *fake) Apply(ctx context.Context, change plan.TaintChange) error {
	return f.write(ctx, "taint", change.Node)
}

func (f *fake) Clear(ctx context.Context) error { return f.write(ctx, "clear", "") }

func (f *fake) Now() time.Time { return epoch.Add(f.elapsed) }

func (f *fake) Sleep(ctx context.Context, d time.Duration) error {
	f.elapsed += d
	return ctx.Err()
}

func attempts(o *Outcome) (lines []string) {
	for _, a := range o.Attempts {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s", a.Move.Wave, a.Move.Name, a.Record.Result)))
	}
	return lines
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}
