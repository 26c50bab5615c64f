package cycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Outcome is what a one-shot run planned and did, over all its cycles.
type Outcome struct {
	// First and Last are the plans of the first cycle and of the last.
	First, Last *plan.Plan
	// Attempts are in the order in which they were made. A move's wave is the
	// count of the cycles that had started something by then.
	Attempts []Attempt
	// Remaining are the moves of the last plan whose turn did not come.
	Remaining []move.Move
	// Adopted are the migrations that an earlier run had left under way.
	Adopted []move.Record
	// Taints are all the changes that the cycles made, in order.
	Taints []plan.TaintChange
	// TaintsCleared is set once the run has taken the soft taints off again.
	TaintsCleared bool
	// Repeated is set for a run until balanced, whose last plan shows where it ended.
	Repeated bool
	// Cordoned are the nodes of a drain.
	Cordoned []string
	// Emptied are the nodes that a repeated run has emptied, or that the plan of a single cycle would.
	Emptied []string
	// Warnings are those of all cycles, each once.
	Warnings []string

	// only, if set, is the one goal whose earlier moves are adopted. The others are a balancer's to wait for.
	only move.Goal
	// lastSeen is what the last plan was made from.
	lastSeen *usage.Cluster
	waves    int
	fault    error
}

// add takes in a pass, and returns how many of its moves got under way or further.
func (o *Outcome) add(pass *Pass) (started int) {
	if o.First == nil {
		o.First = pass.Plan
	}
	o.Last, o.Remaining = pass.Plan, untried(pass.Plan.Moves, pass.Attempts)
	o.lastSeen = pass.State.Cluster
	o.Emptied = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Emptied, pass.Plan.Emptied))))
	o.update(pass.Followed)
	o.Taints = append(o.Taints, pass.Taints...)
	for _, warning := range slices.Concat(pass.Plan.Warnings, pass.Warnings) {
		o.Warn(warning)
	}
	if err := pass.Err(); err != nil {
		// A lasting fault comes back in every cycle, and the warnings hold them all.
		o.fault = err
	}
	for _, attempt := range pass.Attempts {
		attempt.Move.Wave = o.waves + 1
		o.Attempts = append(o.Attempts, attempt)
		if attempt.Began {
			started++
		}
	}
	if started > 0 {
		o.waves++
	}
	return started
}

// findEmptied keeps, of the nodes that a repeated run meant to empty, those that its last cycle found so.
func (o *Outcome) findEmptied() {
	if o.Repeated {
		o.Emptied = vacated(o.lastSeen, o.Emptied)
	}
}

// Then takes in the run that followed, which may be nil.
func (o *Outcome) Then(next *Outcome) {
	if next == nil {
		return
	}
	for _, attempt := range next.Attempts {
		attempt.Move.Wave += o.waves
		o.Attempts = append(o.Attempts, attempt)
	}
	for _, warning := range next.Warnings {
		o.Warn(warning)
	}
	o.Last, o.Remaining, o.Adopted, o.waves = next.Last, next.Remaining, append(o.Adopted, next.Adopted...), o.waves+next.waves
}

// Warn adds a warning, unless it is there.
func (o *Outcome) Warn(warning string) {
	if !slices.Contains(o.Warnings, warning) {
		o.Warnings = append(o.Warnings, warning)
	}
}

func (o *Outcome) update(followed []move.Record) {
	for _, r := range followed {
		same := func(other move.Record) bool { return other.UnderWay() && keyOf(other) == keyOf(r) }
		if i := slices.IndexFunc(o.Attempts, func(a Attempt) bool { return same(a.Record) }); i >= 0 {
			o.Attempts[i].Record = r
		} else if i := slices.IndexFunc(o.Adopted, same); i >= 0 {
			o.Adopted[i] = r
		} else if o.only == "" || r.Goal == o.only {
			o.Adopted = append(o.Adopted, r)
		}
	}
}

func (o *Outcome) records() []move.Record {
	all := slices.Clone(o.Adopted)
	for _, attempt := range o.Attempts {
		all = append(all, attempt.Record)
	}
	return all
}

func (o *Outcome) inFlight() []move.Record {
	return slices.DeleteFunc(o.records(), ended)
}

// describeInFlight names the moves that go on after the run.
func (o *Outcome) describeInFlight() string {
	var names []string
	for _, r := range o.inFlight() {
		names = append(names, fmt.Sprintf("%s/%s (%s to %s)", r.Namespace, r.Name, r.From, r.To))
	}
	if len(names) == 0 {
		return "nothing is in flight"
	}
	return "still in flight: " + strings.Join(names, ", ")
}

// err sums up what went wrong without ending the run.
func (o *Outcome) err() error {
	err, tried := o.fault, 0
	var failed []move.Record
	for _, attempt := range o.Attempts {
		if attempt.Record.Result != move.Skipped {
			tried++
		}
		if !o.Repeated {
			err = cmp.Or(err, attempt.unavailable)
		}
		if attempt.Record.Failed() {
			failed = append(failed, attempt.Record)
		}
	}
	if len(failed) > 0 {
		first := failed[0]
		err = errors.Join(err, fmt.Errorf("%d of %d moves did not succeed; the first was %s/%s, %s: %s",
			len(failed), tried, first.Namespace, first.Name, first.Result, first.Detail))
	}
	return err
}

func untried(moves []move.Move, attempts []Attempt) []move.Move {
	return slices.DeleteFunc(slices.Clone(moves), func(m move.Move) bool {
		return slices.ContainsFunc(attempts, func(a Attempt) bool { return a.Move.Same(m) })
	})
}

func describePostponed(skip plan.Skip) string {
	return fmt.Sprintf("the cluster changed before %s/%s could start: %s", skip.Move.Namespace, skip.Move.Name, skip.Detail)
}

func (o *Outcome) warnOfPostponed(postponed []plan.Skip) {
	for _, skip := range postponed {
		o.Warn(describePostponed(skip))
	}
}

// warnOfUnfollowed says what a run that does not wait leaves undone.
func (o *Outcome) warnOfUnfollowed(keepsTaints bool) {
	for _, r := range o.inFlight() {
		if r.Action == move.Evict && len(o.Taints) > 0 && !keepsTaints {
			o.Warn("the soft taints came off before the evicted pods were placed; use --wait or --keep-taints")
		}
		if r.Then != nil {
			o.Warn(fmt.Sprintf("%s/%s is to move once %s/%s has; that is left to the next run", r.Then.Namespace, r.Then.Name, r.Namespace, r.Name))
		}
	}
}
