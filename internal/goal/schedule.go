package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// closedWindow refuses if the policy lets no move start at the snapshot's time.
func (s *State) closedWindow() move.Refusal {
	schedule, now := s.Policy.Schedule, s.Ledger.Now
	if schedule.Open(now) {
		return move.Refusal{}
	}
	if next, opens := schedule.NextOpening(now); opens {
		return move.Refuse(move.OutsideWindow, "the policy's next time window opens on %s", next.Format("Mon 2 Jan at 15:04 MST"))
	}
	return move.Refuse(move.OutsideWindow, "none of the policy's time windows is open")
}

func (s *State) outsideWindow(*cluster.Workload) move.Refusal { return s.closed }
