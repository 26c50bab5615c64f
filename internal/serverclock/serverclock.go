// Package serverclock tells the API server's time, which is the only one
// that the timestamps of its objects may be compared with.
package serverclock

import (
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// resolution is that of a Date header.
	resolution = time.Second
	// tolerance keeps replicas of the API server whose clocks differ a little from pulling the offset to and fro.
	tolerance = time.Second
)

// Clock is the local clock, corrected by what the responses through Wrap have shown. It steps when it
// is corrected, as by the first response, so time-outs belong on its timers or on the local clock.
// The zero value is ready for use, and is safe for concurrent use.
type Clock struct {
	clock.RealClock

	mu     sync.Mutex
	offset time.Duration
}

// Now returns the API server's time, to within about two seconds.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.offset)
}

// Since returns the time that has passed on the API server since t.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Wrap returns a RoundTripper from whose responses the clock learns.
func (c *Clock) Wrap(next http.RoundTripper) http.RoundTripper { return &transport{c, next} }

// learn takes in that the server's clock showed date at some moment between sent and received.
// A slow response only widens the bounds that follow from this, and so cannot mislead.
func (c *Clock) learn(date, sent, received time.Time) {
	least, most := date.Sub(received), date.Add(resolution).Sub(sent)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case least-tolerance <= c.offset && c.offset <= most+tolerance:
	case least <= 0 && 0 <= most:
		c.offset = 0
	case c.offset < least:
		c.offset = least + resolution/2
	default:
		c.offset = most - resolution/2
	}
}

type transport struct {
	clock *Clock
	next  http.RoundTripper
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.next.RoundTrip(request)
	// A gateway's error bears the gateway's time, and a cached response an old one.
	if err != nil || response.StatusCode >= http.StatusInternalServerError || response.Header.Get("Age") != "" {
		return response, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clock.learn(date, sent, time.Now())
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }
