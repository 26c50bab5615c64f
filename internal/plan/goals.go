package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/compact"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/lifecycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/load"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/pending"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/placement"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/reserve"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// ranked lists the goals, highest first.
var ranked = []func(policy.Policy) goal.Goal{
	placement.Rules,
	pending.New,
	reserve.New,
	placement.Spread,
	load.New,
	compact.New,
	lifecycle.New,
}

// Goals names the goals that a policy can pursue, highest first.
func Goals() (names []move.Goal) {
	for _, g := range goalsOf(policy.Policy{}) {
		names = append(names, g.Name())
	}
	return names
}

// ScopesOf returns the scopes under which a policy pursues a goal.
func ScopesOf(p policy.Policy, name move.Goal) []policy.Scope {
	if g := goalsOf(p).named(name); g != nil {
		return g.Scopes()
	}
	return nil
}

// goals are those of one plan, highest first.
type goals []goal.Goal

func goalsOf(p policy.Policy) (all goals) {
	for _, newGoal := range ranked {
		all = append(all, newGoal(p))
	}
	return all
}

func isOn(g goal.Goal) bool { return g != nil && len(g.Scopes()) > 0 }

func (all goals) on() goals {
	return slices.DeleteFunc(slices.Clone(all), func(g goal.Goal) bool { return !isOn(g) })
}

// named returns nil if there is no such goal.
func (all goals) named(name move.Goal) goal.Goal {
	if i := slices.IndexFunc(all, func(g goal.Goal) bool { return g.Name() == name }); i >= 0 {
		return all[i]
	}
	return nil
}
