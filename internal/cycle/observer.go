package cycle

import (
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

type silence struct{}

func (silence) Planned(*plan.Plan)       {}
func (silence) Tainted(plan.TaintChange) {}
func (silence) Moved(move.Record)        {}
func (silence) Waiting(string)           {}
