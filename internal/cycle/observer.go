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
	// Settled is called once for each move that gets its receipt.
	Settled(r move.Record)
	// Waiting says why nothing can start just now.
	Waiting(why string)
	// Draining counts, in each cycle of a drain, the workloads that are still on the nodes. The time is zero where no move is planned.
	Draining(workloads int, timeLeft time.Duration)
}

// NopObserver ignores everything. Embed it to hear only of some things.
type NopObserver struct{}

// Planned implements Observer.
func (NopObserver) Planned(*plan.Plan) {}

// Tainted implements Observer.
func (NopObserver) Tainted(plan.TaintChange) {}

// Moved implements Observer.
func (NopObserver) Moved(move.Record) {}

// Settled implements Observer.
func (NopObserver) Settled(move.Record) {}

// Waiting implements Observer.
func (NopObserver) Waiting(string) {}

// Draining implements Observer.
func (NopObserver) Draining(int, time.Duration) {}

// Observers all hear the same, in their order.
type Observers []Observer

// Waiting tells them all why nothing can go on just now.
func (all Observers) Waiting(why string) { all.tell(func(o Observer) { o.Waiting(why) }) }

func (all Observers) tell(news func(Observer)) {
	for _, o := range all {
		news(o)
	}
}
