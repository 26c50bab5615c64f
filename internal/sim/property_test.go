package sim

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const (
	// A round lasts until nothing more can move for now. Between rounds every cooldown passes.
	maxRounds, maxCyclesPerRound = 8, 150
	// The first cycles of a round, which have most to decide, are previewed and shuffled too.
	scrutinisedCycles = 2
)

func TestPromisesOnRandomClusters(t *testing.T) {
	playRandom(t, 1200, func(d *dice) (Spec, policy.Policy) { return d.cluster(), d.policy() }, map[string]int{
		"Migrate": 400, "Evict": 100, "blocked": 400, "Rules": 20, "Spread": 300, "Load": 150,
		"unpinned": 10, "Failed": 10, "second wave": 100, "tainted": 400,
	})
}

func TestPromisesUnderContention(t *testing.T) {
	playRandom(t, 300, func(d *dice) (Spec, policy.Policy) { return d.contendedCluster(), d.contentionPolicy() }, map[string]int{
		"off a saturated host": 40, "off a swapping host": 15, "off a calm host": 5, "ContentionOnly moves": 30,
	})
}

// playRandom logs a failing seed's cluster in the form of a story.
func playRandom(t *testing.T, clusters int, draw func(*dice) (Spec, policy.Policy), features map[string]int) {
	onSeeds(t, clusters, features, func(t *testing.T, d *dice) map[string]bool {
		spec, pol := draw(d)
		p := newPlay(t, spec, pol)
		p.runToRest(d)
		p.checkPromises()
		if t.Failed() {
			described, err := yaml.Marshal(spec)
			p.must(err)
			t.Logf("moves: %v\ngoals: %+v\nload goal: %+v\nplacement: %+v\n%s", p.attempts(), pol.Goals, pol.Goals.Load, pol.Placement, described)
		}
		return p.features()
	})
}

// onSeeds plays a cluster for each seed, and wants each feature in at least so many of them.
func onSeeds(t *testing.T, clusters int, features map[string]int, play func(*testing.T, *dice) map[string]bool) {
	seen, played := map[string]int{}, 0
	for seed := range fixture.Seeds(clusters) {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			for feature, present := range play(t, newDice(seed)) {
				if present {
					seen[feature]++
				}
			}
			played++
		})
	}
	if played < clusters {
		return // -run or -short chose some seeds, or some could not be played
	}
	t.Logf("clusters with each feature: %v", seen)
	for feature, least := range features {
		if seen[feature] < least {
			t.Errorf("only %d clusters have %q, want at least %d: the generator is too tame", seen[feature], feature, least)
		}
	}
}

func (p *play) features() map[string]bool {
	has := map[string]bool{}
	note := func(feature string, present bool) {
		if present {
			has[feature] = true
		}
	}
	for _, a := range p.attempts() {
		has[string(a.Action)], has[string(a.Goal)], has[string(a.record.Result)] = true, true, true
		note("unpinned", a.Unpinned)
		note("removed", a.To == "")
		note("renewed in place", a.Goal == move.Lifecycle && a.record.Landed == a.From)
		note("load by requests", a.Goal == move.Load && !p.judge.measuresLoad())
	}
	first := p.plans[0]
	for _, m := range first.Moves {
		if from := find(first.Nodes, func(n plan.Node) bool { return n.Name == m.From }); m.Goal == move.Load {
			note("off a saturated host", from.Saturated)
			note("off a swapping host", from.ShortOfMemory)
			note("off a calm host", !from.Saturated && !from.ShortOfMemory && from.Class != threshold.Hot)
			note("ContentionOnly moves", p.cycle.Policy.Goals.Load.Eagerness == policy.ContentionOnly)
		}
	}
	for _, b := range first.Blocked {
		has[string(b.Reason)] = true
	}
	note("blocked", len(first.Blocked) > 0)
	note("second wave", len(first.Moves) > len(first.FirstWave()))
	note("emptied", len(first.Emptied) > 0)
	note("tainted", len(p.taints) > 0)
	return has
}

// runToRest plays rounds until one, begun with no cooldown in force, changes nothing.
// Moves that keep failing from a lasting fault may be tried again in every round.
func (p *play) runToRest(d *dice) {
	p.cycle.KeepTaints = true
	succeeded := func() int {
		return count(p.attempts(), func(a attempt) bool {
			return a.record.Result == move.Succeeded && (a.record.Landed != a.From || a.Goal == move.Lifecycle)
		})
	}
	for round := 0; ; round++ {
		before := succeeded()
		if p.round(d); round > 0 && succeeded() == before {
			break
		}
		if round == maxRounds {
			p.t.Errorf("workloads still move after %d rounds", maxRounds)
			break
		}
		p.sleep(p.cycle.Policy.Cooldown.Max + time.Hour)
	}
	p.must(p.cycle.ClearTaints(p.t.Context()))
}

func (p *play) round(d *dice) {
	lastBusy := p.Elapsed()
	for n := range maxCyclesPerRound {
		var err error
		if n < scrutinisedCycles {
			_, err = p.Rehearsed(p.t.Context(), p.cycle, p.alsoShuffled(d))
		} else {
			_, err = p.cycle.Once(p.t.Context(), cycle.Balance{})
		}
		p.must(err)

		// Rest is declared only once readings have had time to settle.
		pause := 2 * time.Minute
		if slices.ContainsFunc(p.attempts(), func(a attempt) bool { return a.record.UnderWay() }) {
			lastBusy, pause = p.Elapsed(), pick(d, 15*time.Second, 30*time.Second, time.Minute)
		} else if p.Elapsed()-lastBusy >= 8*time.Minute {
			p.checkNothingIsLeft()
			p.checkBrokenRulesAreNamed()
			return
		}
		p.sleep(pause)
	}
	p.t.Errorf("no rest after %d cycles", maxCyclesPerRound)
}

// checkNothingIsLeft excuses a plan that waits for someone else's migration, which may be stuck for good,
// and a compaction that waits to try a failed migration again.
func (p *play) checkNothingIsLeft() {
	othersBusy := slices.ContainsFunc(p.workloads, func(wl *workload) bool { return wl.migration != nil || wl.awaitsEvacuation() })
	backsOff := func(m move.Move) bool {
		var last move.Record
		for _, a := range p.attempts() {
			if a.Namespace == m.Namespace && a.Name == m.Name {
				last = a.record
			}
		}
		return m.Goal == move.Compact && m.Wave > 1 && last.Failed()
	}
	if left := slices.DeleteFunc(slices.Clone(p.plans[len(p.plans)-1].Moves), backsOff); len(left) > 0 && !othersBusy {
		p.t.Errorf("at %s nothing starts, yet the plan has %+v", p.Elapsed(), left)
	}
}

// planner is a task that a test makes up.
type planner func(*usage.Cluster, policy.Policy) *plan.Plan

func (f planner) Plan(c *usage.Cluster, p policy.Policy, _ func() bool) *plan.Plan { return f(c, p) }

func (p *play) alsoShuffled(d *dice) planner {
	return func(c *usage.Cluster, pol policy.Policy) *plan.Plan {
		made, in := plan.Make(c, pol), usage.Input{Input: c.Input, Readings: c.Readings}
		o := in.Objects
		in.Objects = object.Lists{
			Nodes: shuffled(d, o.Nodes), Namespaces: shuffled(d, o.Namespaces), Pods: shuffled(d, o.Pods),
			Claims: shuffled(d, o.Claims), Volumes: shuffled(d, o.Volumes), Quotas: shuffled(d, o.Quotas),
			Budgets: shuffled(d, o.Budgets), VMIs: shuffled(d, o.VMIs), Migrations: shuffled(d, o.Migrations), KubeVirts: o.KubeVirts,
			Services: shuffled(d, o.Services),
		}
		if again := plan.Make(usage.Build(in), pol); !reflect.DeepEqual(made, again) {
			p.t.Errorf("at %s the order of the objects changes the plan:\n%s", p.Elapsed(), cmp.Diff(made, again, cmpopts.IgnoreUnexported(plan.Plan{})))
		}
		return made
	}
}

func shuffled[T any](d *dice, items []T) []T {
	items = slices.Clone(items)
	d.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
