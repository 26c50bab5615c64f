package cycle

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// Observer hears of a cycle's progress as it happens.
type Observer interface {
	Planned(p *plan.Plan)
	Tainted(change plan.TaintChange)
	// Moved is called when a move is tried, and each time that it is looked at, until it has ended.
	Moved(r move.Record)
	// Waiting says why nothing can start just now.
	Waiting(why string)
}

// DrainObserver is an Observer that also hears, in each cycle of a drain, how much is left.
type DrainObserver interface {
	// Draining counts the workloads that are still on the nodes. The time is zero where no move is planned.
	Draining(workloads int, timeLeft time.Duration)
}

type silence struct{}

func (silence) Planned(*plan.Plan)       {}
func (silence) Tainted(plan.TaintChange) {}
func (silence) Moved(move.Record)        {}
func (silence) Waiting(string)           {}
