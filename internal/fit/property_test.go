package fit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const smallClusters, largeClusters = 300, 2

// sightings count what a run has exercised.
type sightings map[string]int

// onRandomClusters runs the check on each seed's cluster, and wants at least so many sightings of each kind.
func onRandomClusters(t *testing.T, floors sightings, check func(*testing.T, dice, *usage.Cluster, sightings)) {
	seen, passed := sightings{}, 0
	for seed := range fixture.Seeds(smallClusters + largeClusters) {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			nodes, groups := 3+d.IntN(6), 3+d.IntN(8)
			if seed >= smallClusters {
				nodes, groups = 65+d.IntN(10), 35 // more nodes, and workloads, than a word has bits
			}
			check(t, d, d.cluster(nodes, groups), seen)
			passed++
		})
	}
	if passed < smallClusters+largeClusters {
		return // -run or -short chose some seeds, or some failed
	}
	t.Logf("seen: %v", seen)
	for kind, floor := range floors {
		if seen[kind] < floor {
			t.Errorf("saw %q only %d times, want at least %d: the generator is too tame", kind, seen[kind], floor)
		}
	}
}

func TestAnswersMatchTheReference(t *testing.T) {
	floors := sightings{"fits": 20_000}
	for _, o := range []obstacle{
		ownNode, cordonedToPod, cordonedToUs, wrongSelector, wrongNodeAffinity, untoleratedTaint, tooLittleFree, noPodSlot, portTaken,
		noCompany, shunsOther, shunnedByOther, skewedOnArrival, skewedOnceSettled, aboveMemoryCeiling, aboveCPUCeiling,
	} {
		floors[o.rule] = 50
	}
	onRandomClusters(t, floors, func(t *testing.T, d dice, s *usage.Cluster, seen sightings) {
		p, l := policy.Base(), ledger.New(s)
		p.Ceilings = policy.Ceilings{CPU: pick(d, 0.7, 0.9), Memory: pick(d, 0.7, 0.9)}
		c := comparison{t, d, seen, l, fit.New(l, p), newReference(s, p.Ceilings)}

		// A tally is made when it is first asked for. Starting on another ledger leaves that until moves are under way.
		first := c
		if d.chance(50) {
			first.fast = c.fast.On(ledger.New(s))
		}
		first.compare("before any move")
		c.shuffle()
		c.attempt(false, func() {
			c.shuffle()
			c.attempt(d.chance(50), c.shuffle)
			c.compare("within an attempt")
		})
		c.compare("after moves were taken back")
		c.attempt(true, c.shuffle)
		c.ledger.Finish()
		c.slow.land()
		c.compare("after all moves have landed")
	})
}

// comparison makes the same moves in a ledger and in the reference.
type comparison struct {
	t      *testing.T
	dice   dice
	seen   sightings
	ledger *ledger.Ledger
	fast   *fit.Checker
	slow   reference
}

// atRest returns the workloads that a plan could ask about.
func (c *comparison) atRest() []*cluster.Workload {
	return slices.DeleteFunc(slices.Clone(c.ledger.Workloads), func(w *cluster.Workload) bool { return c.slow.leaving[w] != nil })
}

// shuffle makes random moves, whether they fit or not.
func (c *comparison) shuffle() {
	for range 1 + len(c.ledger.Workloads)/4 {
		candidates := c.atRest()
		if len(candidates) == 0 {
			return
		}
		switch w, to := pick(c.dice, candidates...), pick(c.dice, c.ledger.Nodes...); {
		case to == c.slow.assumed[w]:
		case c.dice.chance(30):
			c.ledger.Start(w, to)
			c.slow.launch(w, to)
		default:
			c.ledger.Move(w, to)
			c.slow.move(w, to)
		}
	}
}

func (c *comparison) attempt(keep bool, try func()) {
	before := c.slow.clone()
	if !c.ledger.Attempt(func() bool { try(); return keep }) {
		c.slow = before
	}
}

func (c *comparison) compare(when string) {
	for _, w := range c.atRest() {
		probe := c.fast.Probe(w)
		for _, n := range c.ledger.Nodes {
			expect := func(question string, got move.Refusal, want verdict) {
				if !want.agreesWith(got) {
					c.t.Fatalf("%s, %s from %s to %s: %s answers %q, but the reference finds %v", when, w, c.slow.assumed[w].Name, n.Name, question, got, want)
				}
			}
			v := c.slow.judge(w, n)
			expect("Schedulable", probe.Schedulable(n), v.forScheduler())
			expect("Fits, ordinary", probe.Fits(n, move.Ordinary), v.at(move.Ordinary))
			expect("Fits, urgent", probe.Fits(n, move.Urgent), v.at(move.Urgent))
			// Only a rule that refuses alone is put to the test, since any other could answer for it.
			if len(v) == 0 {
				c.seen["fits"]++
			} else if len(v.without(v[0])) == 0 {
				c.seen[v[0].rule]++
			}
		}
	}
}

func TestPlannedMovesFitByTheReference(t *testing.T) {
	floors := sightings{"Migrate": 200, "Evict": 100, "Rules": 150, "Spread": 100, "Load": 75, "later wave": 100}
	onRandomClusters(t, floors, func(t *testing.T, _ dice, s *usage.Cluster, seen sightings) {
		p := policy.Default()
		p.Goals.Taints = []policy.Taints{{}}
		slow, wave := newReference(s, p.Ceilings), 1
		for _, m := range plan.Make(s, p).Moves {
			if m.Wave > wave {
				slow.land()
				wave = m.Wave
			}
			w, to := fixture.Workload(t, s, m.Name), s.Node(m.To)
			if v := slow.judge(w, to).at(m.Traits.Urgency); len(v) > 0 {
				t.Fatalf("wave %d moves %s from %s to %s for %s, but the reference finds %v", m.Wave, w, m.From, m.To, m.Goal, v)
			}
			slow.launch(w, to)
			seen[string(m.Action)]++
			seen[string(m.Goal)]++
			if wave > 1 {
				seen["later wave"]++
			}
		}
	})
}
