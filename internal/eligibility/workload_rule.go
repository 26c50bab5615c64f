package eligibility

import (
	"iter"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const day = 24 * time.Hour

// allowedMode refuses a workload whose moves are planned later, since they wait for a person.
func allowedMode(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	mode, rule := c.policy.ModeOf(w.Namespace.Name, w.Labels())
	switch {
	case r.Ordered || !mode.Stricter(c.UpTo):
		return move.Refusal{}
	case rule == "":
		return move.Refuse(move.NotAutomatic, "the mode is %s", mode)
	}
	return move.Refuse(move.NotAutomatic, "the workload rule %s sets the mode %s", rule, mode)
}

func outsideWindow(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if c.closed.Refused() || r.Ordered {
		return c.closed
	}
	for rule := range c.policy.WorkloadRules.Selecting(w.Namespace.Name, w.Labels()) {
		if closed := c.closedRules[rule.Name]; closed.Refused() {
			return closed
		}
	}
	return move.Refusal{}
}

func closedRules(rules policy.WorkloadRules, now time.Time) map[string]move.Refusal {
	closed := map[string]move.Refusal{}
	for _, rule := range rules {
		closed[rule.Name] = closedWindow(rule.Schedule, now, "the workload rule "+rule.Name)
	}
	return closed
}

// dailyBudget is that of one rule in one namespace.
type dailyBudget struct{ rule, namespace string }

// dailyBudgets yields those that a VM's migration counts against, each with its size.
func (c *Checker) dailyBudgets(w *cluster.Workload) iter.Seq2[dailyBudget, int] {
	return func(yield func(dailyBudget, int) bool) {
		for rule := range c.policy.WorkloadRules.Selecting(w.Namespace.Name, w.Labels()) {
			if w.VM != nil && rule.MigrationsPerDay != nil && !yield(dailyBudget{rule.Name, w.Namespace.Name}, *rule.MigrationsPerDay) {
				return
			}
		}
	}
}

// lastDay counts the migrations against each daily budget. One whose VM is gone counts against all in its namespace, since its labels are unknown.
func lastDay(s *cluster.Snapshot, rules policy.WorkloadRules) map[dailyBudget]int {
	spent := map[dailyBudget]int{}
	for _, rule := range rules {
		for _, r := range s.History {
			if rule.MigrationsPerDay == nil || !spendsBudget(r) || s.Now.Sub(r.Started) >= day || !rule.Namespaces.Allows(r.Namespace) {
				continue
			}
			if w := s.Find(move.Migrate, r.Namespace, r.Name); w == nil || rule.Selects(r.Namespace, w.Labels()) {
				spent[dailyBudget{rule.Name, r.Namespace}]++
			}
		}
	}
	return spent
}

func overDailyBudget(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if r.Ordered || len(c.policy.WorkloadRules) == 0 {
		return move.Refusal{}
	}
	return c.OverDailyBudget(w)
}

// OverDailyBudget refuses unless the workload rules' daily budgets hold a move of each of the workloads.
func (c *Checker) OverDailyBudget(together ...*cluster.Workload) move.Refusal {
	if len(c.policy.WorkloadRules) == 0 {
		return move.Refusal{}
	}
	wanted := map[dailyBudget]int{}
	for _, w := range together {
		for budget, size := range c.dailyBudgets(w) {
			if wanted[budget]++; c.daily[budget]+wanted[budget] > size {
				return move.Refuse(move.DailyBudgetSpent, "the workload rule %s allows %d migrations a day in %s, and %d are made or planned",
					budget.rule, size, budget.namespace, c.daily[budget]+wanted[budget]-1)
			}
		}
	}
	return move.Refusal{}
}
