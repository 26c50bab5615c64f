package serverclock

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// server stamps its response between two delays.
type server struct {
	skew, before, after time.Duration
	status              int
	age                 string
}

func (s server) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(s.before)
	header := http.Header{"Date": {time.Now().Add(s.skew).UTC().Format(http.TimeFormat)}, "Age": {s.age}}
	time.Sleep(s.after)
	return &http.Response{StatusCode: s.status, Header: header, Body: http.NoBody}, nil
}

func (s server) teach(c *Clock) (offset time.Duration) {
	response, _ := c.Wrap(s).RoundTrip(&http.Request{})
	_ = response.Body.Close()
	return c.Since(time.Now())
}

func TestTheOffsetIsLearntAndThenStays(t *testing.T) {
	for _, skew := range []time.Duration{0, 20 * time.Second, -2 * time.Minute, 1000 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var c Clock
			learnt := server{skew: skew}.teach(&c)
			if (learnt-skew).Abs() > resolution || (skew == 0 && learnt != 0) {
				t.Errorf("a skew of %s was taken for %s", skew, learnt)
			}
			for _, s := range slices.Repeat([]server{
				{skew: skew, before: 137 * time.Millisecond},
				{skew: skew + 400*time.Millisecond},
				{skew: skew - 400*time.Millisecond},
				{skew: skew, before: time.Minute},
				{skew: skew, after: time.Minute},
				{skew: time.Hour, status: http.StatusBadGateway},
				{skew: -time.Hour, age: "3600"},
			}, 20) {
				if got := s.teach(&c); got != learnt {
					t.Fatalf("%+v moved the offset from %s to %s", s, learnt, got)
				}
			}
			if got := (server{}).teach(&c); got != 0 {
				t.Errorf("once the clocks agree, the offset is %s", got)
			}
		})
	}
}

func TestASlowFirstResponseNeverOvershoots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Clock
		if got := (server{skew: 2 * time.Minute, after: time.Minute}).teach(&c); got < 0 || got > 2*time.Minute {
			t.Errorf("the offset is %s", got)
		}
		if got := (server{skew: 2 * time.Minute}).teach(&c); (got - 2*time.Minute).Abs() > resolution {
			t.Errorf("after a quick response, the offset is %s", got)
		}
	})
}
