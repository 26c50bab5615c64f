package metrics

import (
	"context"
	"reflect"
	"slices"
	"time"
)

// baseline is the means of one kind of workload over a window that ends on the clock.
type baseline struct {
	// key is zero unless the entries are worth keeping.
	key     baselineKey
	entries []WorkloadLoad
	index   nodeIndex
	foreign func(*series) bool
}

// baselineKey is all that a baseline follows from.
type baselineKey struct {
	expr   string
	at     time.Time
	origin origin
}

// update reads the baseline, unless it is the one that is kept. The answer is there for its faults.
func (b *baseline) update(ctx context.Context, c *Client, key baselineKey, a aggregate) answer {
	if reflect.DeepEqual(b.key, key) {
		return answer{}
	}
	got := c.at(ctx, key.expr, key.at)
	*b = baseline{index: key.origin.index, foreign: key.origin.foreignAmong(got.series)}
	b.entries = a.entries(slices.DeleteFunc(got.series, b.foreign), b.index)
	// An answer with warnings may be partial, and is worth another try.
	if got.err == nil && len(got.warnings) == 0 {
		b.key = key
	}
	return answer{warnings: got.warnings, err: got.err}
}

// plus returns a copy of the entries with the changes added. Of duplicates, the highest counts.
func (b *baseline) plus(changes []*series, a aggregate) []WorkloadLoad {
	entries := slices.Clone(b.entries)
	for _, row := range changes {
		i, found := a.find(entries, row, b.index)
		if !found || b.foreign(row) {
			continue
		}
		for _, q := range a.quantities {
			change := row.points(q.part)
			if len(change) == 0 || !finite(change[0].value) {
				continue
			}
			before, now := *q.field(&b.entries[i]), q.field(&entries[i])
			if after := max(0, before+change[0].value); *now == before || after > *now {
				*now = after
			}
		}
	}
	return entries
}
