package cycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// MinRetention keeps back-offs and settling at work under a policy with a short cooldown window.
const MinRetention = 24 * time.Hour

// History keeps virt-rebalancer's own recent moves, oldest first. Losing it is safe: the
// migrations that are still in the cluster are found again.
type History interface {
	Load(ctx context.Context) ([]move.Record, error)
	// Save replaces the records. It is called whether or not they changed.
	Save(ctx context.Context, records []move.Record) error
}

// Archive is a History that outlives the process, and that goes on from memory where it cannot.
type Archive interface {
	History
	// Stored reports whether what was last saved would outlive the process.
	Stored() bool
	// Warnings say what is wrong with the storage.
	Warnings() []string
}

// memory is a History that lasts as long as the process.
type memory struct{ records []move.Record }

func (m *memory) Load(context.Context) ([]move.Record, error) { return slices.Clone(m.records), nil }

func (m *memory) Save(_ context.Context, records []move.Record) error {
	m.records = slices.Clone(records)
	return nil
}

type records []move.Record

// moveKey tells one move from another, whoever wrote its record.
type moveKey struct {
	namespace, name, migration string
	started                    int64
}

func keyOf(r move.Record) moveKey {
	key := moveKey{namespace: r.Namespace, name: r.Name, migration: r.Migration}
	if r.Migration == "" {
		key.started = r.Started.Unix()
	}
	return key
}

func ended(r move.Record) bool { return !r.UnderWay() }

// with adds the moves that are not yet known.
func (rs records) with(found []move.Record) records {
	known := make(map[moveKey]bool, len(rs))
	for _, r := range rs {
		known[keyOf(r)] = true
	}
	for _, r := range found {
		if !known[keyOf(r)] {
			rs = append(rs, r)
		}
	}
	slices.SortStableFunc(rs, func(a, b move.Record) int { return a.Started.Compare(b.Started) })
	return rs
}

// merged returns the records as others have stored them, but for the ends that only these know.
func (rs records) merged(stored records) records {
	return slices.DeleteFunc(slices.Clone(stored), move.Record.UnderWay).with(rs).with(stored)
}

func (c *Cycle) loadHistory(ctx context.Context) (records, error) {
	history, err := c.History.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("read history: %w", err)
	}
	return history, nil
}

// horizon is the time before which a move's end no longer bears on any decision.
func (c *Cycle) horizon() time.Time {
	return c.Clock.Now().Add(-max(c.Policy.Cooldown.Window, MinRetention))
}

func (c *Cycle) historyWarnings() []string {
	if archive, ok := c.History.(Archive); ok {
		return archive.Warnings()
	}
	return nil
}

func (c *Cycle) saveHistory(ctx context.Context, history records) error {
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	horizon := c.horizon()
	c.idle = !slices.ContainsFunc(history, move.Record.UnderWay)
	history = slices.DeleteFunc(slices.Clone(history), func(r move.Record) bool { return ended(r) && r.Ended.Before(horizon) })
	c.saved = history
	if err := c.History.Save(ctx, history); err != nil {
		return fmt.Errorf("save history: %w", err)
	}
	return nil
}
