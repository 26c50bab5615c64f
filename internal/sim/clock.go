package sim

import (
	"math"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// epoch is the time at which every run starts.
var epoch = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

const (
	// longAgo is when the cluster and its workloads came to be.
	longAgo = -30 * 24 * time.Hour
	never   = time.Duration(math.MaxInt64)
)

// clock is virtual time, counted from the epoch, and the timers that wait for it.
type clock struct {
	now    time.Duration
	timers []timer
}

type timer struct {
	at   time.Duration
	fire func()
}

func (c *clock) time() time.Time { return epoch.Add(c.now) }

// after keeps timers of equal time in the order in which they were set.
func (c *clock) after(d time.Duration, fire func()) {
	at := c.now + d
	i := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].at > at })
	c.timers = slices.Insert(c.timers, i, timer{at, fire})
}

// fireNext goes to the next timer and fires it. It reports false if none is due by end.
func (c *clock) fireNext(end time.Duration) bool {
	if len(c.timers) == 0 || c.timers[0].at > end {
		return false
	}
	next := c.timers[0]
	c.timers, c.now = c.timers[1:], next.at
	next.fire()
	return true
}

func stamp(at time.Duration) metav1.Time { return metav1.NewTime(epoch.Add(at)) }
