package goal

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// firstBackOff doubles with each further failure, up to maxBackOff.
	firstBackOff, maxBackOff = 5 * time.Minute, 6 * time.Hour
	// A destination that did not take a VM is shunned for longer than the VM rests, so that the next try goes elsewhere.
	destinationFactor = 3
	// Creation times are cut to the second, and come from another clock.
	clockSlack = 2 * time.Second
)

// past indexes our own moves. A VM's are its own, whereas a pod has those of its owner.
type past struct {
	bySubject map[subject][]move.Record
	byTarget  map[string][]move.Record
}

type subject struct {
	action          move.Action
	namespace, name string
}

func indexPast(records []move.Record) past {
	p := past{bySubject: map[subject][]move.Record{}, byTarget: map[string][]move.Record{}}
	for _, r := range records {
		if r.UnderWay() {
			continue
		}
		key := subject{r.Action, r.Namespace, r.Name}
		if r.Action == move.Evict {
			key.name = r.Owner
		} else if r.Result == move.Succeeded || r.Result == move.Unschedulable {
			p.byTarget[r.To] = append(p.byTarget[r.To], r)
		}
		p.bySubject[key] = append(p.bySubject[key], r)
	}
	return p
}

func (p past) of(w *cluster.Workload) []move.Record {
	if len(p.bySubject) == 0 {
		return nil
	}
	if w.VM == nil {
		return p.bySubject[subject{move.Evict, w.Namespace.Name, w.Owner()}]
	}
	return p.bySubject[subject{move.Migrate, w.Namespace.Name, w.Name}]
}

// arrival returns our move that brought the workload to its node, if there was one.
func (p past) arrival(w *cluster.Workload) (move.Record, bool) {
	created := w.Pod.CreationTimestamp.Time
	for _, r := range slices.Backward(p.of(w)) {
		replacement := w.VM != nil || (created.After(r.Started.Add(-clockSlack)) && created.Before(r.Ended.Add(clockSlack)))
		if r.Result == move.Succeeded && r.Landed == w.Node.Name && replacement {
			return r, true
		}
	}
	return move.Record{}, false
}

// failures returns the records since the last success. A single skip only means that a plan had aged.
func failures(records []move.Record) []move.Record {
	start := len(records)
	for start > 0 && records[start-1].Result != move.Succeeded {
		start--
	}
	if start < len(records) && records[start].Result == move.Skipped {
		start++
	}
	return records[start:]
}

func doubled(base time.Duration, times int, most time.Duration) time.Duration {
	for ; times > 0 && base < most; times-- {
		base *= 2
	}
	return min(base, most)
}

// backOff returns the end of the pause that follows a run of failures.
func backOff(failed []move.Record, factor time.Duration) (until time.Time, last move.Record) {
	if len(failed) == 0 {
		return time.Time{}, move.Record{}
	}
	last = failed[len(failed)-1]
	return last.Ended.Add(doubled(factor*firstBackOff, len(failed)-1, factor*maxBackOff)), last
}

func (s *State) backingOff(w *cluster.Workload) move.Refusal {
	failed := failures(s.past.of(w))
	if until, last := backOff(failed, 1); until.After(s.Ledger.Now) {
		return move.Refuse(move.BackingOff, "its last move ended as %s (%d in a row); the next try is in %s", last.Result, len(failed), s.timeTo(until))
	}
	return move.Refusal{}
}

func (s *State) coolingDown(w *cluster.Workload) move.Refusal {
	cooldown, now := s.Policy.Cooldown, s.Ledger.Now
	var spans []cluster.Span
	if w.VM != nil {
		spans = s.migrations(w)
	} else if r, arrived := s.past.arrival(w); arrived && !w.Finished {
		spans = []cluster.Span{{Start: r.Ended, End: r.Ended}}
	}
	spans = slices.DeleteFunc(spans, func(span cluster.Span) bool { return now.Sub(span.End) > cooldown.Window })
	if len(spans) == 0 {
		return move.Refusal{}
	}
	last := spans[len(spans)-1]
	until := last.End.Add(doubled(max(cooldown.Base, last.End.Sub(last.Start)), len(spans)-1, cooldown.Max))
	if cooldown.Base > 0 && until.After(now) {
		return move.Refuse(move.CoolingDown, "it moved %s ago, and rests for another %s", now.Sub(last.End).Round(time.Second), s.timeTo(until))
	}
	return move.Refusal{}
}

// migrations adds to those that the cluster still shows our own, whose objects may be gone.
func (s *State) migrations(w *cluster.Workload) []cluster.Span {
	spans := slices.Clone(w.VM.Migrations)
	for _, r := range s.past.of(w) {
		shown := func(span cluster.Span) bool {
			return span.End.After(r.Started.Add(-clockSlack)) && span.End.Before(r.Ended.Add(clockSlack))
		}
		if r.Result == move.Succeeded && !slices.ContainsFunc(w.VM.Migrations, shown) {
			// The record's end is when we looked, so its length says little.
			spans = append(spans, cluster.Span{Start: r.Ended, End: r.Ended})
		}
	}
	slices.SortFunc(spans, func(a, b cluster.Span) int { return a.End.Compare(b.End) })
	return spans
}

func (s *State) timeTo(t time.Time) time.Duration { return t.Sub(s.Ledger.Now).Round(time.Second) }

// shunned returns the nodes to which the past forbids sending the workload, with the reasons.
func (s *State) shunned(w *cluster.Workload, g move.Goal) map[string]move.Refusal {
	if len(s.past.bySubject) == 0 {
		return nil
	}
	shunned := map[string]move.Refusal{}
	note := func(node string, failed []move.Record, factor time.Duration) {
		if until, last := backOff(failed, factor); until.After(s.Ledger.Now) {
			shunned[node] = move.Refuse(move.BackingOff, "the last migration to %s ended as %s; the next try is in %s", node, last.Result, s.timeTo(until))
		}
	}
	if w.VM != nil {
		for node, records := range s.past.byTarget {
			note(node, failures(records), 1)
		}
		blamed := map[string][]move.Record{}
		for _, r := range failures(s.past.of(w)) {
			if r.Result != move.Stalled && r.Result != move.Skipped {
				blamed[r.To] = append(blamed[r.To], r)
			}
		}
		for node, failed := range blamed {
			note(node, failed, destinationFactor)
		}
	}
	// A guess changes with the workload's neighbours, and so is no sign that its load has.
	if r, arrived := s.past.arrival(w); arrived && !g.Urgent() && (s.Ledger.LoadOf(w).Estimated || s.Ledger.Now.Sub(r.Ended) < s.Policy.Cooldown.Max) {
		shunned[r.From] = move.Refuse(move.WouldReturn, "it was moved off %s only %s ago", r.From, s.Ledger.Now.Sub(r.Ended).Round(time.Second))
	}
	return shunned
}
