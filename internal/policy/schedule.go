package policy

import (
	"cmp"
	"fmt"
	"regexp"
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
		from, to := w.minutes()
		if from < to {
			return from <= minute && minute < to && w.opensOn(today)
		}
		return from <= minute && w.opensOn(today) || minute < to && w.opensOn((today+6)%7)
	})
}

func (w TimeWindow) opensOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, day.String()[:3])
}

func (w TimeWindow) minutes() (from, to int) {
	return clockTime(cmp.Or(w.From, "00:00")).minutes(), clockTime(cmp.Or(w.To, "24:00")).minutes()
}

func (s Schedule) location() *time.Location {
	if location, err := zoneName(s.TimeZone).load(); err == nil {
		return location
	}
	return time.UTC // reading refuses such a name
}

// The kinds of value in a schedule's keys.
type (
	zoneName  string
	weekday   string
	clockTime string
)

// zones keeps each zone from when its config was read, so that planning opens no file.
var zones sync.Map

func (z zoneName) load() (*time.Location, error) {
	if known, ok := zones.Load(z); ok {
		return known.(*time.Location), nil
	}
	location, err := time.LoadLocation(string(z))
	// "Local" would make a terminal and the controller disagree.
	if err != nil || z == "Local" {
		return nil, fmt.Errorf("want a time zone such as Europe/Berlin or UTC, got %q", z)
	}
	zones.Store(z, location)
	return location, nil
}

func (z zoneName) check() error {
	_, err := z.load()
	return err
}

var weekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

func (d weekday) check() error {
	if !slices.Contains(weekdays, string(d)) {
		return fmt.Errorf("want one of Mon, Tue, Wed, Thu, Fri, Sat and Sun an entry, got %q", d)
	}
	return nil
}

var clockForm = regexp.MustCompile(`^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$`)

func (c clockTime) check() error {
	if !clockForm.MatchString(string(c)) {
		return fmt.Errorf("want a time from 00:00 to 24:00, got %q", c)
	}
	return nil
}

// minutes counts from midnight. The time must have passed its check.
func (c clockTime) minutes() int {
	hour, _ := strconv.Atoi(string(c[:len(c)-3]))
	minute, _ := strconv.Atoi(string(c[len(c)-2:]))
	return 60*hour + minute
}

func (o *overlay) checkSchedule(s Schedule) {
	for i, w := range s.Windows {
		field := fmt.Sprintf("schedule.windows[%d]", i)
		if from, to := w.minutes(); from == 24*60 {
			o.refuse(field+".from", "want a time before 24:00; a day starts at 00:00")
		} else if from == to {
			o.refuse(field, "starts when it ends; for whole days, leave out from and to")
		}
	}
}
