package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// The kinds of value in a schedule's keys.
type (
	zoneName  string
	weekday   string
	clockTime string
)

func (z zoneName) check() error {
	_, err := policy.LoadZone(string(z))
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

func (o *overlay) checkSchedule(path string, s policy.Schedule) {
	for i, w := range s.Windows {
		field := fmt.Sprintf("%s.windows[%d]", path, i)
		if from, to := w.Minutes(); from == 24*60 {
			o.refuse(field+".from", "want a time before 24:00; a day starts at 00:00")
		} else if from == to {
			o.refuse(field, "starts when it ends; for whole days, leave out from and to")
		}
	}
}
