package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // a static image has no zone files
)

// Schedule says when moves may start. Without windows, they always may.
type Schedule struct {
	// TimeZone is a name in the IANA database. Empty is UTC.
	TimeZone string
	Windows  []TimeWindow
}

// TimeWindow is a span of the wall clock, as HH:MM. It ends on the next day if To is before From.
type TimeWindow struct {
	// Days are those on which it opens, as Mon or Tue. Empty is all.
	Days []string
	// Empty is the start of the day for From, and its end for To.
	From, To string
}

// Open reports whether a move may start at t. It goes by the wall clock alone, so an
// hour that daylight saving skips is never open, and one that it repeats is open twice.
func (s Schedule) Open(t time.Time) bool {
	return len(s.Windows) == 0 || s.openAt(t.In(s.location()))
}

// NextOpening returns the first open minute after t, in the schedule's zone.
func (s Schedule) NextOpening(t time.Time) (next time.Time, found bool) {
	// Daylight saving may swallow a weekly window once.
	const horizon = 15 * 24 * time.Hour
	for next = t.In(s.location()).Truncate(time.Minute).Add(time.Minute); next.Sub(t) < horizon; next = next.Add(time.Minute) {
		if s.openAt(next) {
			return next, true
		}
	}
	return time.Time{}, false
}

func (s Schedule) openAt(local time.Time) bool {
	minute, today := 60*local.Hour()+local.Minute(), local.Weekday()
	return slices.ContainsFunc(s.Windows, func(w TimeWindow) bool {
		from, to := w.Minutes()
		if from < to {
			return from <= minute && minute < to && w.opensOn(today)
		}
		return from <= minute && w.opensOn(today) || minute < to && w.opensOn((today+6)%7)
	})
}

func (w TimeWindow) opensOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, day.String()[:3])
}

// Minutes counts the window's start and end from midnight. Both must be valid times.
func (w TimeWindow) Minutes() (from, to int) {
	return minutesOf(cmp.Or(w.From, "00:00")), minutesOf(cmp.Or(w.To, "24:00"))
}

func (s Schedule) location() *time.Location {
	if location, err := LoadZone(s.TimeZone); err == nil {
		return location
	}
	return time.UTC // reading refuses such a name
}

func minutesOf(clock string) int {
	hour, _ := strconv.Atoi(clock[:len(clock)-3])
	minute, _ := strconv.Atoi(clock[len(clock)-2:])
	return 60*hour + minute
}

// zones keeps each zone from when its config was read, so that planning opens no file.
var zones sync.Map

// LoadZone returns the time zone of that name.
func LoadZone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	location, err := time.LoadLocation(name)
	// "Local" would make a terminal and the controller disagree.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("want a time zone such as Europe/Berlin or UTC, got %q", name)
	}
	zones.Store(name, location)
	return location, nil
}
