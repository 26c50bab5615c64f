package history

import (
	"slices"
	"sync"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Journal is a copy of the past in memory, for those who look often. It is safe for concurrent use.
type Journal struct {
	// Keep is how long after its end a move stays.
	Keep time.Duration

	mu   sync.Mutex
	past Past
}

// Note takes in a move of this process. It passes over one that never began, as the stored history does.
func (j *Journal) Note(r move.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch i := slices.IndexFunc(j.past.Records, func(known move.Record) bool { return keyOf(known) == keyOf(r) }); {
	case i >= 0:
		j.past.Records[i] = r
	case r.UnderWay() || !r.Prediction.Made.IsZero():
		j.past.Records = append(j.past.Records, r)
	}
}

// Refresh takes in a reading of the cluster, which knows of the moves of other processes too.
func (j *Journal) Refresh(read Past) {
	j.mu.Lock()
	defer j.mu.Unlock()
	read.Records = slices.DeleteFunc(merge(j.past.Records, read.Records), func(r move.Record) bool {
		return !r.UnderWay() && min(read.Now.Sub(r.Started), read.Now.Sub(r.Ended)) > j.Keep
	})
	j.past = read
}

// Past returns what is known.
func (j *Journal) Past(now time.Time) Past {
	j.mu.Lock()
	defer j.mu.Unlock()
	past := j.past
	past.Now, past.Records = now, slices.SortedFunc(slices.Values(past.Records), oldestFirst)
	return past
}
