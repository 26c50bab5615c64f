package sim

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestStoriesOfRulesAndPauses(t *testing.T) {
	files, err := filepath.Glob("testdata/rules/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no stories: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
			s, pol := readStory(t, file)
			p := newPlay(t, s.Spec, pol)
			if len(s.Drain) > 0 {
				p.drain(s.Drain...)
			} else {
				approves := func(m move.Move) bool {
					return p.Elapsed() >= s.ApproveAt.Duration && slices.Contains(s.Approve, m.Name)
				}
				p.supervise(cmp.Or(s.For.Duration, 30*time.Minute), cmp.Or(s.Every.Duration, time.Minute), approves)
				p.must(p.cycle.ClearTaints(t.Context()))
			}
			s.Want.check(p)
		})
	}
}

// supervise runs a controller, and a person who approves some of what it recommends.
func (p *play) supervise(length, every time.Duration, approves func(move.Move) bool) {
	p.t.Helper()
	p.cycle.KeepTaints = true
	var pending plan.Pending
	for end := p.Elapsed() + length; p.Elapsed() < end; p.sleep(every) {
		before := len(p.Moves())
		pass, err := p.cycle.Once(p.t.Context(), cycle.Balance{Pending: pending})
		p.must(err)
		pending.Approved = slices.DeleteFunc(pending.Approved, func(m move.Move) bool {
			return slices.ContainsFunc(p.Moves()[before:], func(s Started) bool { return s.UID == m.UID }) ||
				slices.ContainsFunc(pass.Plan.Skipped, func(s plan.Skip) bool { return s.Move.UID == m.UID })
		})
		pending.Recommended = nil
		for _, m := range pass.Plan.Moves {
			switch {
			case m.Mode != move.Manual:
			case approves(m):
				pending.Approved, p.watch.approved = append(pending.Approved, m), append(p.watch.approved, m)
			default:
				pending.Recommended = append(pending.Recommended, m)
			}
		}
	}
}

func TestRulesAndPausesOnRandomClusters(t *testing.T) {
	features := map[string]int{
		"Rules": 20, "Spread": 10, "Load": 10, "Compact": 3, "Drain": 20, "approved": 10, "DailyBudgetSpent": 3, "OutsideWindow": 5, "Paused": 10,
	}
	onSeeds(t, 150, features, func(t *testing.T, d *dice) map[string]bool {
		spec, pol := d.ruledCluster()
		p := newPlay(t, spec, pol)
		defer p.describeOnFailure(spec)
		for range 3 {
			p.supervise(12*time.Minute, time.Minute, func(move.Move) bool { return d.chance(40) })
			p.sleep(pick(d, 7*time.Hour, 13*time.Hour))
		}
		p.must(p.cycle.ClearTaints(t.Context()))
		if d.chance(40) {
			p.drain(d.hosts[0])
		}
		if p.checkPromises(); t.Failed() {
			t.Logf("mode %s, rules: %+v", pol.Mode, pol.WorkloadRules)
		}
		has := p.features()
		has["approved"] = len(p.watch.approved) > 0
		return has
	})
}

func (d *dice) ruledCluster() (spec Spec, p policy.Policy) {
	switch d.IntN(3) {
	case 0:
		spec, p = d.cluster(), d.policy()
	case 1:
		spec, p = d.ailingCluster(), d.broadPolicy()
	default:
		spec, p = d.autoscaledCluster(), d.compactingPolicy()
	}
	for i := range spec.Hosts {
		spec.Hosts[i].Labels["licence"] = pick(d, "db", "db", "none")
		spec.Hosts[i].Changes = nil // they are timed for other rounds
	}
	for i := range spec.VMs {
		spec.VMs[i].Labels = map[string]string{"tier": pick(d, "db", "web")}
	}
	spec.Pauses = sometimes(d, 30, []Pause{{For: lasting(5 * time.Minute)}}, []Pause{{At: lasting(time.Minute), For: lasting(8 * time.Hour)}}, []Pause{{}})
	p.Mode = cmp.Or(sometimes(d, 20, policy.Manual), policy.Automatic)
	for _, name := range []string{"first", "second", "third"}[:1+d.IntN(3)] {
		p.WorkloadRules = append(p.WorkloadRules, policy.WorkloadRule{
			Name: name, Namespaces: policy.Namespaces{Include: sometimes(d, 50, []string{"blue"}, []string{"gr*"})},
			Selector:         sometimes(d, 50, labels.Set{"tier": "db"}.AsSelector()),
			Nodes:            sometimes(d, 45, labels.Set{"licence": "db"}.AsSelector(), labels.Set{"disk": "ssd"}.AsSelector()),
			MigrationsPerDay: sometimes(d, 35, new(0), new(1), new(1), new(2), new(3)),
			Mode:             sometimes(d, 40, policy.Automatic, policy.Manual, policy.Manual, policy.Predictive),
			Schedule: sometimes(d, 25, policy.Schedule{Windows: []policy.TimeWindow{{From: "21:00", To: "09:01"}}},
				policy.Schedule{TimeZone: "Asia/Tokyo", Windows: []policy.TimeWindow{{Days: []string{"Mon"}, From: "18:03", To: "02:00"}}}),
		})
	}
	return spec, p
}

func TestTheJudgeKnowsTheRules(t *testing.T) {
	for detail, tc := range map[string]struct {
		rule   policy.WorkloadRule
		pauses []Pause
	}{
		"forbids b":            {rule: policy.WorkloadRule{Nodes: labels.Set{"licence": "db"}.AsSelector()}},
		"outside the schedule": {rule: policy.WorkloadRule{Schedule: policy.Schedule{Windows: []policy.TimeWindow{{From: "22:00", To: "09:00"}}}}},
		"daily budget":         {rule: policy.WorkloadRule{MigrationsPerDay: new(0)}},
		"nobody has approved":  {rule: policy.WorkloadRule{Mode: policy.Manual}},
		"is Predictive":        {rule: policy.WorkloadRule{Mode: policy.Predictive}},
		"is paused":            {pauses: []Pause{{}}},
	} {
		t.Run(detail, func(t *testing.T) {
			pol := policy.Default()
			pol.WorkloadRules = policy.WorkloadRules{tc.rule}
			p := newPlay(t, Spec{Hosts: []Host{{Name: "a"}, {Name: "b"}}, VMs: []VMs{{Workloads: Workloads{Name: "vm", Host: "a"}}}, Pauses: tc.pauses}, pol)
			p.force(move.Migrate, "vm", "b")
			p.wantBreach(KeepsRules, detail)
		})
	}
}
