package eligibility

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// closedWindow refuses if the policy lets no move start at that time.
func closedWindow(schedule policy.Schedule, now time.Time) move.Refusal {
	if schedule.Open(now) {
		return move.Refusal{}
	}
	if next, opens := schedule.NextOpening(now); opens {
		return move.Refuse(move.OutsideWindow, "the policy's next time window opens on %s", next.Format("Mon 2 Jan at 15:04 MST"))
	}
	return move.Refuse(move.OutsideWindow, "none of the policy's time windows is open")
}

func outsideWindow(c *Checker, _ *cluster.Workload, _ *Request) move.Refusal { return c.closed }
