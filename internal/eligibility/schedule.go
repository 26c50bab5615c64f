package eligibility

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// closedWindow refuses if the schedule lets no move start at that time.
func closedWindow(schedule policy.Schedule, now time.Time, whose string) move.Refusal {
	if schedule.Open(now) {
		return move.Refusal{}
	}
	if next, opens := schedule.NextOpening(now); opens {
		return move.Refuse(move.OutsideWindow, "the next time window of %s opens on %s", whose, next.Format("Mon 2 Jan at 15:04 MST"))
	}
	return move.Refuse(move.OutsideWindow, "no time window of %s is open", whose)
}
