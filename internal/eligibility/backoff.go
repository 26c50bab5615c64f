package eligibility

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// firstBackOff doubles with each further failure, up to maxBackOff.
	firstBackOff, maxBackOff = 5 * time.Minute, 6 * time.Hour
	// A destination that did not take a VM backs off for longer than the VM, so that the next try goes elsewhere.
	destinationFactor = 3
)

// backOff returns the end of the pause that follows a run of failures.
func backOff(failed []move.Record, factor time.Duration) (until time.Time, last move.Record) {
	if len(failed) == 0 {
		return time.Time{}, move.Record{}
	}
	last = failed[len(failed)-1]
	return last.Ended.Add(doubled(factor*firstBackOff, len(failed)-1, factor*maxBackOff)), last
}

func doubled(base time.Duration, times int, most time.Duration) time.Duration {
	for ; times > 0 && base < most; times-- {
		base *= 2
	}
	return min(base, most)
}

func backingOff(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	failed, now := failures(c.history.of(w)), c.ledger.Now
	if until, last := backOff(failed, 1); until.After(now) && !r.Ordered {
		return move.Refuse(move.BackingOff, "its last move ended as %s (%d in a row); the next try is in %s", last.Result, len(failed), between(now, until))
	}
	return move.Refusal{}
}

// RefusedNodes returns the nodes to which the history forbids sending the workload, by name and with the reasons.
func (c *Checker) RefusedNodes(w *cluster.Workload, r *Request) map[string]move.Refusal {
	if len(c.history.bySubject) == 0 || r.InPlace {
		return nil
	}
	refused, now := map[string]move.Refusal{}, c.ledger.Now
	note := func(node string, failed []move.Record, factor time.Duration) {
		if until, last := backOff(failed, factor); until.After(now) {
			refused[node] = move.Refuse(move.BackingOff, "the last migration to %s ended as %s; the next try is in %s", node, last.Result, between(now, until))
		}
	}
	if w.VM != nil {
		for node, records := range c.history.byTarget {
			note(node, failures(records), 1)
		}
		for node, failed := range c.history.blamedNodes(w) {
			note(node, failed, destinationFactor)
		}
	}
	// An estimate changes with the workload's neighbours, and so is no sign that its load has.
	last, arrived := c.history.arrival(w)
	if arrived && r.Urgency == move.Ordinary && (c.ledger.LoadOf(w).Estimated || now.Sub(last.Ended) < c.cooldown().Max) {
		refused[last.From] = move.Refuse(move.WouldReturn, "it was moved off %s only %s ago", last.From, between(last.Ended, now))
	}
	return refused
}
