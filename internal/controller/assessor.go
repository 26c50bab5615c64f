package controller

import (
	"sync/atomic"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// assessEvery keeps exposure and headroom, which change slowly, from doubling the cost of every cycle.
const assessEvery = 5 * time.Minute

// assessor now and then takes a glance at capacity, beside the cycles and never in their way.
type assessor struct {
	due  time.Time
	busy atomic.Bool
}

func (a *assessor) offer(state *cycle.State, p policy.Policy, publish func(*capacity.Report)) {
	if state.Now.Before(a.due) || !a.busy.CompareAndSwap(false, true) {
		return
	}
	a.due = state.Now.Add(assessEvery)
	// A snapshot fills in some things when first asked, so this one is not shared with the cycle.
	in := usage.Input{Input: state.Input, Readings: state.Readings}
	go func() {
		defer a.busy.Store(false)
		publish(capacity.Glance(usage.Build(in), p))
	}()
}
