// Package eligibility says whether a workload may be moved at all, wherever to.
// Every goal, the drain, the approval of a plan and the last look before a wave ask the one Checker.
package eligibility

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cost"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Request is on whose behalf a workload would move.
type Request struct {
	move.Traits
	// Scopes are the goal's, of which one has to cover the workload. Without any, none is asked.
	Scopes []policy.Scope
}

// A check refuses a workload for one kind of reason.
type check func(c *Checker, w *cluster.Workload, r *Request) move.Refusal

var (
	// lastingChecks give the same answer until someone changes the workload or the policy.
	lastingChecks = []check{unmovable, selected, held, covered}
	allChecks     = append(slices.Clip(lastingChecks),
		// The mode and the daily budget come before all that a goal may wait out, or it would plan the move in spite of them.
		busy, awaited, allowedMode, paused, underMaintenance, overDailyBudget, outsideWindow, overHourlyBudget, zeroLimit, tooDirty, backingOff, disruption, coolingDown)
)

// Checker answers from a ledger as it stands.
type Checker struct {
	// Pause is what holds back all moves, or all migrations, for now.
	Pause Pause
	// UpTo is the strictest mode whose workloads may be moved.
	UpTo policy.Mode
	// Patient looks past the back-off after room was taken, for what moves could do in the end.
	Patient bool

	ledger      *ledger.Ledger
	fit         *fit.Checker
	policy      policy.Policy
	cost        cost.Model
	history     history
	hourly      hourly
	maintenance move.Refusal
	// closed refuses outside the policy's time windows.
	closed move.Refusal
	// closedRules does so for each workload rule, by its name.
	closedRules map[string]move.Refusal
	daily       map[dailyBudget]int
	// planned holds the workloads that the plan moves, also those whose move changes nothing in the ledger.
	planned map[*cluster.Workload]bool
}

// New returns a checker for a plan that has no moves yet.
func New(l *ledger.Ledger, f *fit.Checker, p policy.Policy) *Checker {
	return &Checker{
		Pause: pauseOf(l.Snapshot), ledger: l, fit: f, policy: p, cost: cost.New(l.Cluster, p.Cost),
		history: indexHistory(l.History), hourly: lastHour(l.History, l.Now), closed: closedWindow(p.Schedule, l.Now, "the policy"),
		UpTo: policy.Predictive, closedRules: closedRules(p.WorkloadRules, l.Now), daily: lastDay(l.Snapshot, p.WorkloadRules),
		maintenance: maintenanceOf(l.Snapshot), planned: map[*cluster.Workload]bool{},
	}
}

// Check returns the first reason why the workload may not be moved now, if there is one.
func (c *Checker) Check(w *cluster.Workload, r *Request) move.Refusal {
	return c.first(allChecks, w, r)
}

// CheckLasting is Check without the reasons that time would lift.
func (c *Checker) CheckLasting(w *cluster.Workload, r *Request) move.Refusal {
	return c.first(lastingChecks, w, r)
}

func (c *Checker) first(checks []check, w *cluster.Workload, r *Request) move.Refusal {
	for _, check := range checks {
		if refusal := check(c, w, r); refusal.Refused() {
			return refusal
		}
	}
	return move.Refusal{}
}

// Refusals returns every reason why the workload may not be moved now.
func (c *Checker) Refusals(w *cluster.Workload, r *Request) (all []move.Refusal) {
	for _, check := range allChecks {
		if refusal := check(c, w, r); refusal.Refused() {
			all = append(all, refusal)
		}
	}
	return all
}

// Await is Check for a goal that waits out some refusals. It reports whether the workload only has to wait.
func (c *Checker) Await(w *cluster.Workload, r *Request, passes func(move.Reason) bool) (why move.Refusal, waits bool) {
	refusals := c.Refusals(w, r)
	if i := slices.IndexFunc(refusals, func(r move.Refusal) bool { return !passes(r.Reason) }); i >= 0 {
		return refusals[i], false
	}
	if len(refusals) > 0 {
		return refusals[0], true
	}
	return move.Refusal{}, false
}

// Plan notes that the plan moves the workload.
func (c *Checker) Plan(w *cluster.Workload) {
	c.planned[w] = true
	if w.VM != nil {
		c.hourly.planned++
	}
	for budget := range c.dailyBudgets(w) {
		c.daily[budget]++
	}
}

// ForgetPlanned lets the workloads that the plan moves be moved again.
func (c *Checker) ForgetPlanned() { clear(c.planned) }

// Planned reports whether the plan, or an attempt in the ledger, moves the workload already.
func (c *Checker) Planned(w *cluster.Workload) bool {
	return (!w.Finished && c.ledger.Moved(w)) || c.planned[w]
}

func unmovable(_ *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if r.WaitsForHost && w.HostService {
		return move.Refusal{}
	}
	if r.InPlace && slices.ContainsFunc(r.Scopes, func(scope policy.Scope) bool { return EvictsUnmovable(scope, w) }) {
		return move.Refusal{}
	}
	return w.Unmovable
}

func held(_ *Checker, w *cluster.Workload, _ *Request) move.Refusal {
	switch {
	case w.Held:
		return move.Refuse(move.Held, "it has the annotation %s", wellknown.HoldAnnotation)
	case w.Namespace.Held:
		return move.Refuse(move.Held, "its namespace has the annotation %s", wellknown.HoldAnnotation)
	case w.Node.Held:
		return move.Refuse(move.Held, "its node has the annotation %s", wellknown.HoldAnnotation)
	case w.VM != nil && w.PrefersNoEviction:
		return move.Refuse(move.Held, "it has the descheduler's prefer-no-eviction annotation")
	}
	return move.Refusal{}
}

func busy(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	switch {
	case w.Busy.Refused() && (!r.Ordered || !w.Drainable):
		return w.Busy
	case c.Planned(w):
		return move.Refuse(move.Busy, "this plan moves it already")
	case !w.Node.Ready:
		return move.Refuse(move.NodeUnavailable, "its node is not Ready")
	}
	return move.Refusal{}
}

func zeroLimit(c *Checker, w *cluster.Workload, _ *Request) move.Refusal {
	limits, kubeVirt := &c.policy.Limits, &c.ledger.KubeVirt
	zero := func(limit *int) bool { return limit != nil && *limit < 1 }
	switch {
	case limits.PlanSize < 1 || zero(limits.Total) || zero(limits.PerNamespace) || zero(limits.PerNode), w.VM != nil && kubeVirt.PerCluster < 1:
		return move.Refuse(move.LimitReached, "a limit of 0 allows no move")
	case w.VM != nil && kubeVirt.PerNode < 1:
		return move.Refuse(move.LimitReached, "KubeVirt allows no outbound migration")
	}
	return move.Refusal{}
}

func tooDirty(c *Checker, w *cluster.Workload, _ *Request) move.Refusal { return c.cost.TooDirty(w) }
