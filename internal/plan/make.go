package plan

import (
	"math/rand/v2"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/drain"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/pending"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Make plans the way from a cluster to the policy's goals.
func Make(c *usage.Cluster, p policy.Policy) *Plan { return MakeUntil(c, p, Pending{}, never) }

// Pending are the moves of an earlier plan that needed approval, and have not been tried.
type Pending struct {
	// Approved moves are planned before all others, and Recommended ones before any other that needs approval.
	// Those that no longer hold are among the plan's Skipped.
	Approved, Recommended []move.Move
}

// MakeUntil is Make with pending moves and a time budget, on the caller's clock. It asks between one problem
// and the next whether time is up, and then returns the plan so far, which is valid but may not be whole.
func MakeUntil(c *usage.Cluster, p policy.Policy, earlier Pending, timeIsUp func() bool) *Plan {
	return newBalancer(search.New(c, p)).make(earlier, timeIsUp)
}

func never() bool { return false }

// Drain plans the whole evacuation of the nodes, as if they were cordoned. It changes no taint.
// Later names the nodes that will be emptied after these.
func Drain(c *usage.Cluster, p policy.Policy, nodes []string, later ...string) *Plan {
	solve := func(keepsRoom bool) (*builder, *Plan) {
		b := &builder{sim: search.New(c, drain.Policy(p)), goals: goals{drain.New(nodes, setOf(later))}}
		b.prepare()
		made := b.begin()
		if keepsRoom {
			pending.KeepRoom(b.sim)
		}
		b.solve(never)
		return b, made
	}
	b, made := solve(true)
	// A person's order comes before a Pending VM.
	if len(b.unsolved)+len(b.passedOver) > 0 && len(b.sim.Ledger.Nominations()) > 0 {
		b, made = solve(false)
	}
	if why := b.failoverWithout(nodes); why.Refused() {
		b.sim.Warnf("the drain uses up the room for failover: %s", why.Detail())
	}
	b.finish(made)
	return made
}

// failoverWithout says what the policy's failover lacks while the drained nodes are down.
func (b *builder) failoverWithout(names []string) move.Refusal {
	if b.sim.Failover() == nil {
		return move.Refusal{}
	}
	return b.sim.Failover().Status(b.sim.Ledger, nodesNamed(b.sim, names)...).Refusal()
}

func nodesNamed(s *search.Simulation, names []string) (nodes []*cluster.Node) {
	for _, name := range names {
		if n := s.Ledger.Node(name); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// builder gathers the steps of one plan, in the order in which each was proved.
type builder struct {
	sim   *search.Simulation
	goals goals
	steps []search.Step
	// mode is that of the steps that are taken now.
	mode move.Mode
	// full and late say why the plan ends early, if it does.
	full, late bool
	// unexamined counts the problems that the last round left for later cycles.
	unexamined int
	// unsolved is from the last look at each problem, and passedOver from the steps.
	unsolved, passedOver []move.Blocked
}

// newBalancer returns a builder for the policy's own goals.
func newBalancer(sim *search.Simulation) *builder {
	b := &builder{sim: sim, goals: goalsOf(sim.Policy)}
	for _, g := range b.goals.on() {
		if warner, ok := g.(goal.Warner); ok {
			warner.Warn(sim)
		}
	}
	for _, why := range []move.Refusal{sim.Eligibility.Pause.Why, sim.Eligibility.Maintenance()} {
		if why.Refused() {
			sim.Warnf("%s", why.Detail())
		}
	}
	pending.KeepRoom(sim)
	return b
}

func (b *builder) prepare() {
	for _, g := range b.goals.on() {
		if preparer, ok := g.(goal.Preparer); ok {
			preparer.Prepare(b.sim)
		}
	}
}

// make solves what it can with the workloads that may move by themselves, and only then with those
// that wait for a person. So no automatic move depends on an approval.
func (b *builder) make(earlier Pending, timeIsUp func() bool) *Plan {
	made := b.begin()
	b.sim.Eligibility.UpTo = policy.Manual
	made.Skipped = b.takeEarlier(earlier.Approved, true)
	b.sim.Eligibility.UpTo = policy.Automatic // a step's first move is no approval of its second
	newRechecker(b.sim, b.goals).resume(b.take)
	for _, mode := range policy.Modes {
		b.sim.Eligibility.UpTo, b.goals = mode, goalsOf(b.sim.Policy)
		if mode == policy.Manual {
			made.Taints = taintChanges(b.sim) // no node is marked for moves that may never be approved
			made.Skipped = append(made.Skipped, b.takeRecommended(earlier.Recommended)...)
		}
		if b.sim.Policy.HasMode(mode) {
			b.mode = modes[mode]
			b.prepare()
			b.solve(timeIsUp)
		}
	}
	for _, g := range b.goals {
		if auditor, ok := g.(goal.Auditor); ok {
			b.unsolved = append(b.unsolved, auditor.Audit(b.sim)...)
		}
	}
	b.finish(made)
	return made
}

var modes = map[policy.Mode]move.Mode{policy.Manual: move.Manual, policy.Predictive: move.Predictive}

func (b *builder) take(step search.Step) {
	step.Mode = b.mode
	b.sim.Take(step)
	b.steps = append(b.steps, step)
}

// solve takes steps until no goal has one. After each round it starts again at the
// top, since a move may have made room for what ranks higher.
func (b *builder) solve(timeIsUp func() bool) {
	for progress := true; progress && !b.full && !b.late; {
		b.unsolved, b.unexamined = nil, 0
		progress = b.round(b.pressing(), timeIsUp) ||
			slices.ContainsFunc(b.goals.on(), func(g goal.Goal) bool { return b.round(g.Problems(b.sim), timeIsUp) })
	}
}

func (b *builder) pressing() (problems []goal.Problem) {
	for _, g := range b.goals.on() {
		if urger, ok := g.(goal.Urger); ok {
			problems = append(problems, urger.Pressing(b.sim)...)
		}
	}
	return problems
}

// round gives each problem one step, so that none uses up the room or the plan for itself.
func (b *builder) round(problems []goal.Problem, timeIsUp func() bool) (progress bool) {
	steps := len(b.steps)
	rest := b.attempt(problems, timeIsUp)
	if len(rest) > 0 {
		// The snapshot's time picks where to go on, so that over some cycles every problem has its turn.
		start := rand.New(rand.NewPCG(uint64(b.sim.Ledger.Now.Unix()/60), 0)).IntN(len(rest))
		b.unexamined += len(b.attempt(slices.Concat(rest[start:], rest[:start]), timeIsUp))
	}
	return len(b.steps) > steps || b.full || b.late
}

// mostWastedWork bounds the pairs of a workload and a node that a round looks at for problems that it
// cannot solve. Without it, a large and full cluster would take time by the square of its size.
const mostWastedWork = 500_000

// attempt returns the problems that it did not get to for all the work wasted on those before.
func (b *builder) attempt(problems []goal.Problem, timeIsUp func() bool) (rest []goal.Problem) {
	wasted := 0
	for i, solve := range problems {
		if b.late = timeIsUp(); b.late {
			return nil
		}
		if wasted > mostWastedWork {
			return problems[i:]
		}
		before := b.sim.Work
		result, moves := solve(), 0
		for _, step := range result.Steps {
			moves += len(step.Moves)
		}
		if moves == 0 {
			b.unsolved, wasted = append(b.unsolved, result.Blocked...), wasted+b.sim.Work-before
			continue
		}
		if b.full = moves > b.sim.MovesLeft(); b.full {
			return nil
		}
		for _, step := range result.Steps {
			b.take(step)
		}
		b.passedOver = append(b.passedOver, result.Blocked...)
	}
	return nil
}
