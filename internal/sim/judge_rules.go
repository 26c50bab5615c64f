package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func binds(rule policy.WorkloadRule, wl *workload) bool {
	return rule.Namespaces.Allows(wl.Namespace) && admits(rule.Selector, wl.pod.Labels)
}

func (j *judge) rulesOf(wl *workload) []policy.WorkloadRule {
	return slices.DeleteFunc(slices.Clone(j.watch.policy.WorkloadRules), func(rule policy.WorkloadRule) bool { return !binds(rule, wl) })
}

// forbids names a rule that keeps the workload off the host.
func (j *judge) forbids(wl *workload, h *host) string {
	for _, rule := range j.rulesOf(wl) {
		if !admits(rule.Nodes, h.node.Labels) {
			return fmt.Sprintf("the rule %s forbids %s", rule.Name, h.Name)
		}
	}
	return ""
}

// confinedScopes are those in which a nodeSelector has workloads moved, or moved aside.
func (j *judge) confinedScopes() (scopes []policy.Scope) {
	for _, rule := range j.watch.policy.WorkloadRules {
		if rule.Nodes != nil {
			scopes = append(scopes, policy.Scope{Namespaces: rule.Namespaces, Protect: policy.Protections{LocalStorage: true, PVC: true}})
		}
	}
	return scopes
}

// untimely objects to a balancing move that has to wait for a time or for a person.
func (j *judge) untimely(s step) string {
	if s.Goal == move.Drain {
		return ""
	}
	if j.clock.now < j.store.pausedUntil {
		return "balancing is paused"
	}
	for _, rule := range j.rulesOf(s.workload) {
		if !scheduled(rule.Schedule, j.clock.time()) {
			return "it is outside the schedule of the rule " + rule.Name
		}
	}
	return cmp.Or(j.overspent([]move.Move{s.Move}), j.unapproved(s))
}

// scheduled tries each window as opened today and yesterday.
func scheduled(schedule policy.Schedule, now time.Time) bool {
	zone, _ := time.LoadLocation(schedule.TimeZone)
	now = now.In(zone)
	for _, w := range schedule.Windows {
		from, to := w.Minutes()
		if to <= from {
			to += 24 * 60
		}
		for _, day := range []time.Time{now, now.AddDate(0, 0, -1)} {
			at := func(minute int) time.Time {
				return time.Date(day.Year(), day.Month(), day.Day(), 0, minute, 0, 0, zone)
			}
			if (len(w.Days) == 0 || slices.Contains(w.Days, day.Format("Mon"))) && !now.Before(at(from)) && now.Before(at(to)) {
				return true
			}
		}
	}
	return len(schedule.Windows) == 0
}

// overspent objects if the moves, with those of the last day, are more than a rule allows.
func (j *judge) overspent(moves []move.Move) string {
	all := slices.Clone(moves)
	for _, s := range j.watch.started {
		if j.clock.now-s.At < 24*time.Hour {
			all = append(all, s.Move)
		}
	}
	for _, rule := range j.watch.policy.WorkloadRules {
		counts := func(m move.Move) bool {
			return rule.MigrationsPerDay != nil && m.Action == move.Migrate && m.Goal != move.Drain && binds(rule, j.store.workload(m.Namespace, m.Name))
		}
		for _, m := range moves {
			if counts(m) && count(all, func(o move.Move) bool { return o.Namespace == m.Namespace && counts(o) }) > *rule.MigrationsPerDay {
				return fmt.Sprintf("it is past the daily budget of the rule %s in %s", rule.Name, m.Namespace)
			}
		}
	}
	return ""
}

func (j *judge) unapproved(s step) string {
	var modes []policy.Mode
	for _, rule := range j.rulesOf(s.workload) {
		modes = append(modes, rule.Mode)
	}
	manual := slices.Contains(modes, policy.Manual) || j.watch.policy.Mode == policy.Manual && !slices.Contains(modes, policy.Automatic)
	approved := slices.ContainsFunc(j.watch.approved, func(m move.Move) bool {
		// Where the scheduler chooses, the approval is for leaving.
		return m.UID == s.UID && m.From == s.From && (m.To == s.To || m.Action == move.Evict || m.Unpinned)
	})
	switch {
	case slices.Contains(modes, policy.Predictive):
		return "its mode is Predictive"
	case manual && !approved:
		return "nobody has approved it"
	}
	return ""
}

// checkRules wants a plan to hold no more than the rules allow, also in its later waves.
func (j *judge) checkRules(p *plan.Plan) {
	if len(j.watch.policy.WorkloadRules) == 0 {
		return
	}
	if why := j.overspent(p.Moves); why != "" {
		j.watch.breach(KeepsRules, "the plan %v: %s", p.Moves, why)
	}
	for _, m := range p.Moves {
		if wl := j.store.workload(m.Namespace, m.Name); wl != nil && m.To != "" && m.To != m.From {
			if why := j.forbids(wl, j.store.host(m.To)); why != "" {
				j.watch.breach(KeepsRules, "the plan moves %s/%s, and %s", m.Namespace, m.Name, why)
			}
		}
	}
}
