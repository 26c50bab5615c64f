package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// clock answers all of a build's questions about the time, and so knows how long the answers hold.
type clock struct {
	now time.Time
	// next is the first moment at which an answer may change, or zero if none will.
	next time.Time
}

func (c *clock) note(change time.Time) {
	if !change.Before(c.now) && (c.next.IsZero() || change.Before(c.next)) {
		c.next = change
	}
}

// holdsAt reports whether every answer so far would be the same at another time.
func (c *clock) holdsAt(t time.Time) bool {
	return !t.Before(c.now) && (c.next.IsZero() || t.Before(c.next))
}

// within reports whether less than d has passed since a moment.
func (c *clock) within(d time.Duration, since time.Time) bool {
	c.note(since.Add(d))
	return c.now.Sub(since) < d
}

// overdue reports whether what should have followed that moment at once has failed to.
func (c *clock) overdue(since metav1.Time) bool {
	c.note(since.Add(overdueAfter))
	return !since.IsZero() && c.now.Sub(since.Time) > overdueAfter
}

// paused reads HyperShift's pausedUntil.
func (c *clock) paused(until string) bool {
	if end, err := time.Parse(time.RFC3339, until); err == nil {
		c.note(end)
	}
	return wellknown.Paused(until, c.now)
}
