package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
)

func TestScheduleGoesByTheWallClock(t *testing.T) {
	const (
		night  = `{timeZone: Europe/Berlin, windows: [{days: [Sat], from: 22:00, to: "6:00"}]}`
		atTwo  = `{timeZone: Europe/Berlin, windows: [{days: [Sun], from: "02:00", to: "03:00"}]}`
		twoDay = `{windows: [{days: [Sat, Sun]}, {from: "12:00", to: "13:00"}]}`
	)
	// Berlin's clocks go forward on 29 March 2026 and back on 25 October. Times are UTC, and no next means open.
	for name, tc := range map[string]struct{ schedule, at, next string }{
		"no windows":                {`{timeZone: Asia/Tokyo}`, "2026-01-05 09:00", ""},
		"just before it opens":      {night, "2026-01-10 20:59", "2026-01-10 21:00"},
		"as it opens":               {night, "2026-01-10 21:00", ""},
		"past midnight":             {night, "2026-01-11 04:59", ""},
		"as it closes":              {night, "2026-01-11 05:00", "2026-01-17 21:00"},
		"the morning of its day":    {night, "2026-01-10 02:00", "2026-01-10 21:00"},
		"a short night":             {night, "2026-03-29 04:00", "2026-04-04 20:00"},
		"a long night":              {night, "2026-10-25 04:59", ""},
		"an hour that is skipped":   {atTwo, "2026-03-22 02:00", "2026-04-05 00:00"},
		"a repeated hour, at first": {atTwo, "2026-10-25 00:30", ""},
		"a repeated hour, again":    {atTwo, "2026-10-25 01:30", ""},
		"the end of a whole day":    {twoDay, "2026-01-11 23:59", ""},
		"the second window":         {twoDay, "2026-01-12 00:00", "2026-01-12 12:00"},
	} {
		t.Run(name, func(t *testing.T) {
			p, _, err := config.Read(ownForm("schedule: " + tc.schedule))
			if err != nil {
				t.Fatal(err)
			}
			const layout = "2006-01-02 15:04"
			at, err := time.Parse(layout, tc.at)
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			if !p.Schedule.Open(at) {
				next, _ := p.Schedule.NextOpening(at)
				got = next.UTC().Format(layout)
			}
			if got != tc.next {
				t.Errorf("closed until %q, want %q", got, tc.next)
			}
		})
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for schedule, want := range map[string]string{
		`{timeZone: Berlin}`:                        "schedule.timeZone",
		`{timeZone: Local}`:                         "Europe/Berlin",
		`{windows: [{days: [Mon-Fri]}]}`:            "schedule.windows[0].days[0]",
		`{windows: [{from: 10pm}]}`:                 "00:00 to 24:00",
		`{windows: [{to: ""}]}`:                     "00:00 to 24:00",
		`{windows: [{from: "24:00", to: "01:00"}]}`: "before 24:00",
		`{windows: [{from: "9:00", to: "09:00"}]}`:  "starts when it ends",
	} {
		if _, _, err := config.Read(ownForm("schedule: " + schedule)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", schedule, err, want)
		}
	}
}
