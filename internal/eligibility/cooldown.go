package eligibility

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func coolingDown(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	// A pod's cooldown only guards against churn, and is no reason to leave a rule broken.
	if r.Ordered || (r.Urgency == move.Urgent && w.VM == nil) {
		return move.Refusal{}
	}
	cooldown, now := c.cooldown(), c.ledger.Now
	var spans []cluster.Span
	if w.VM != nil {
		spans = c.history.migrations(w)
	} else if r, arrived := c.history.arrival(w); arrived && !w.Finished {
		spans = []cluster.Span{{Start: r.Ended, End: r.Ended}}
	}
	spans = slices.DeleteFunc(spans, func(span cluster.Span) bool { return now.Sub(span.End) > cooldown.Window })
	if len(spans) == 0 {
		return move.Refusal{}
	}
	last := spans[len(spans)-1]
	until := last.End.Add(doubled(max(cooldown.Base, last.End.Sub(last.Start)), len(spans)-1, cooldown.Max))
	if cooldown.Base > 0 && until.After(now) {
		return move.Refuse(move.CoolingDown, "it moved %s ago, and its cooldown lasts another %s", between(last.End, now), between(now, until))
	}
	return move.Refusal{}
}

// cooldown is the policy's, but at least as long as the run has lasted.
func (c *Checker) cooldown() policy.Cooldown {
	cooldown, started := c.policy.Cooldown, c.ledger.Run.Started
	if elapsed := c.ledger.Now.Sub(started); !started.IsZero() && elapsed > cooldown.Base {
		cooldown.Base, cooldown.Max = elapsed, max(elapsed, cooldown.Max)
	}
	return cooldown
}

func between(from, to time.Time) time.Duration { return to.Sub(from).Round(time.Second) }
