package sim

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

var update = flag.Bool("update", false, "record the plans afresh")

const (
	recordedSeeds  = 100
	recordedCycles = 12
)

// recording is a cluster whose plans are on record. With hosts to drain, they are those of that drain.
type recording struct {
	name   string
	spec   Spec
	policy policy.Policy
	drain  []string
}

func recordings(t *testing.T) map[string][]recording {
	t.Helper()
	all := map[string][]recording{}
	for _, file := range storyFiles(t) {
		s, pol := readStory(t, file)
		all["stories"] = append(all["stories"], recording{strings.TrimSuffix(filepath.Base(file), ".yaml"), s.Spec, pol, s.Drain})
	}
	for kind, draw := range map[string]func(*dice) recording{
		"balancing":  func(d *dice) recording { return recording{spec: d.cluster(), policy: d.policy()} },
		"every-goal": func(d *dice) recording { return recording{spec: d.ailingCluster(), policy: d.broadPolicy()} },
		"compaction": func(d *dice) recording { return recording{spec: d.autoscaledCluster(), policy: d.compactingPolicy()} },
		"drains": func(d *dice) recording {
			return recording{spec: d.autoscaledCluster(), policy: d.policy(), drain: []string{"host-1"}}
		},
	} {
		for seed := range uint64(recordedSeeds) {
			r := draw(newDice(seed))
			r.name = fmt.Sprint("seed ", seed)
			all[kind] = append(all[kind], r)
		}
	}
	return all
}

// plans returns those of a controller's first cycles, or of a whole drain.
func (r recording) plans(t *testing.T) []*plan.Plan {
	t.Helper()
	p := newPlay(t, r.spec, r.policy)
	if len(r.drain) > 0 {
		p.drain(r.drain...)
		return p.plans
	}
	p.cycle.KeepTaints = true
	for range recordedCycles {
		_, err := p.cycle.Follow(t.Context())
		p.must(err)
		_, err = p.cycle.Once(t.Context(), cycle.Balance{})
		p.must(err)
		p.sleep(time.Minute)
	}
	return p.plans
}

// decisions lists what a plan decides, and leaves out its wording.
func decisions(p *plan.Plan) string {
	var text strings.Builder
	for _, m := range p.Moves {
		fmt.Fprintf(&text, "  wave %d: %s %s %s > %s for %s\n", m.Wave, m.Action, m.Name, m.From, m.To, m.Goal)
	}
	for _, b := range p.Blocked {
		fmt.Fprintf(&text, "  blocked for %s: %s/%s %s\n", b.Goal, b.Node, b.Name, b.Reason)
	}
	for _, c := range p.Taints {
		fmt.Fprintf(&text, "  taints of %s: +%d -%d\n", c.Node, len(c.Add), len(c.Remove))
	}
	if len(p.Emptied) > 0 {
		fmt.Fprintf(&text, "  emptied: %s\n", strings.Join(p.Emptied, " "))
	}
	return text.String()
}

// A change to the planner shows here as a change of plans. Where that is meant, run with -update and review the difference.
func TestPlansAreAsRecorded(t *testing.T) {
	fixture.Slow(t)
	for kind, cases := range recordings(t) {
		t.Run(kind, func(t *testing.T) {
			got := record(t, cases)
			file := filepath.Join("testdata", "plans", kind+".txt")
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("the plans differ from %s (-recorded +now):\n%s", file, diff)
			}
		})
	}
}

// record lists each plan that differs from the one before it.
func record(t *testing.T, cases []recording) string {
	t.Helper()
	var got strings.Builder
	for _, r := range cases {
		last := ""
		for cycle, p := range r.plans(t) {
			if now := decisions(p); now != last {
				fmt.Fprintf(&got, "%s, cycle %d\n%s", r.name, cycle+1, now)
				last = now
			}
		}
	}
	return got.String()
}
