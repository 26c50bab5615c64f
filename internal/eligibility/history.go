package eligibility

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Creation times are cut to the second, and come from another clock.
const clockSlack = 2 * time.Second

// history indexes the moves that have ended. A VM's are its own, whereas a pod has those of its owner.
type history struct {
	bySubject map[subject][]move.Record
	byTarget  map[string][]move.Record
}

type subject struct {
	action          move.Action
	namespace, name string
}

func indexHistory(records []move.Record) history {
	h := history{bySubject: map[subject][]move.Record{}, byTarget: map[string][]move.Record{}}
	for _, r := range records {
		if r.UnderWay() {
			continue
		}
		key := subject{r.Action, r.Namespace, r.Name}
		if r.Action == move.Evict {
			key.name = r.Owner
		} else if r.Result == move.Succeeded || r.Result == move.Unschedulable {
			h.byTarget[r.To] = append(h.byTarget[r.To], r)
		}
		h.bySubject[key] = append(h.bySubject[key], r)
	}
	return h
}

func (h history) of(w *cluster.Workload) []move.Record {
	if len(h.bySubject) == 0 {
		return nil
	}
	if w.VM == nil {
		return h.bySubject[subject{move.Evict, w.Namespace.Name, w.Owner()}]
	}
	return h.bySubject[subject{move.Migrate, w.Namespace.Name, w.Name}]
}

// arrival returns the move that brought the workload to its node, if there was one.
func (h history) arrival(w *cluster.Workload) (move.Record, bool) {
	created := w.Pod.CreationTimestamp.Time
	for _, r := range slices.Backward(h.of(w)) {
		replacement := w.VM != nil || (created.After(r.Started.Add(-clockSlack)) && created.Before(r.Ended.Add(clockSlack)))
		if r.Result == move.Succeeded && r.Landed == w.Node.Name && replacement {
			return r, true
		}
	}
	return move.Record{}, false
}

// migrations adds, to those that the cluster still shows, the recorded ones whose objects may be gone.
func (h history) migrations(w *cluster.Workload) []cluster.Span {
	spans := slices.Clone(w.VM.Migrations)
	for _, r := range h.of(w) {
		shown := func(span cluster.Span) bool {
			return span.End.After(r.Started.Add(-clockSlack)) && span.End.Before(r.Ended.Add(clockSlack))
		}
		if r.Result == move.Succeeded && !slices.ContainsFunc(w.VM.Migrations, shown) {
			// The record's end is when it was seen, so its length says little.
			spans = append(spans, cluster.Span{Start: r.Ended, End: r.Ended})
		}
	}
	slices.SortFunc(spans, func(a, b cluster.Span) int { return a.End.Compare(b.End) })
	return spans
}

// blamedNodes groups the VM's latest failures by the destination that may have caused them.
func (h history) blamedNodes(w *cluster.Workload) map[string][]move.Record {
	blamed := map[string][]move.Record{}
	for _, r := range failures(h.of(w)) {
		if r.Result != move.Stalled && r.Result != move.Skipped {
			blamed[r.To] = append(blamed[r.To], r)
		}
	}
	return blamed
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
