package controller

import (
	"sync/atomic"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// assessEvery keeps exposure and headroom, which change slowly, from doubling the cost of every cycle.
const assessEvery = 5 * time.Minute

type planner = func(usage.Input, policy.Policy) *plan.Plan

// assessing returns a planner that now and then also takes a glance at capacity, beside the cycle and never in its way.
func assessing(inner planner, publish func(*capacity.Report)) planner {
	var due time.Time
	var busy atomic.Bool
	return func(in usage.Input, p policy.Policy) *plan.Plan {
		made := inner(in, p)
		if !in.Now.Before(due) && busy.CompareAndSwap(false, true) {
			due = in.Now.Add(assessEvery)
			go func() {
				defer busy.Store(false)
				publish(capacity.Glance(usage.Build(in), p))
			}()
		}
		return made
	}
}
