package eligibility

import (
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// sourceLingers is how long after a migration its source pod may still take room.
	sourceLingers = time.Minute
	// roomLifetime is how long after the last move for a VM the rest are still made on the same host.
	roomLifetime = 30 * time.Minute
)

// Room is how far earlier plans have got in making room for a VM. It is zero if they have not tried.
type Room struct {
	// Host is nil if there is nothing to go on with. Left is the moves that it should still take.
	Host *cluster.Node
	Left int
	// UnderWay is set until the last moves have ended and given up their room.
	UnderWay bool
	// BackOff holds if Left moves no longer do, since something else has then taken the room.
	BackOff move.Refusal
}

// RoomFor reads the history of the moves that were made for a VM.
func (c *Checker) RoomFor(u *cluster.Unscheduled) (room Room) {
	var last move.Record
	var ended time.Time
	setbacks, now := 0, c.ledger.Now
	for _, r := range c.movesFor(u) {
		if last.Room.Node == "" || !r.Prediction.Made.Equal(last.Prediction.Made) {
			if last.Room.Node != "" && (r.Room.Node != last.Room.Node || r.Room.Moves > room.Left) {
				setbacks++
			}
			room.Left = r.Room.Moves
		}
		if !r.Failed() {
			room.Left--
		}
		if r.Ended.After(ended) {
			ended = r.Ended
		}
		last, room.UnderWay = r, room.UnderWay || r.UnderWay()
	}
	if room.UnderWay = room.UnderWay || now.Sub(ended) < sourceLingers; room.UnderWay || now.Sub(ended) < roomLifetime {
		room.Host = c.ledger.Node(last.Room.Node)
	}
	if until := ended.Add(doubled(firstBackOff, setbacks, maxBackOff)); until.After(now) && !c.Patient {
		room.BackOff = move.Refuse(move.BackingOff, "the moves that were made for it have left it no room on %s; the next try is in %s", last.Room.Node, between(now, until))
	}
	return room
}

func (c *Checker) movesFor(u *cluster.Unscheduled) (records []move.Record) {
	for _, r := range c.ledger.History {
		if r.Room.Namespace == u.Namespace.Name && r.Room.Name == u.Name && r.Result != move.Skipped && !c.servedAnother(r) {
			records = append(records, r)
		}
	}
	return records
}

// servedAnother reports whether the scheduler has given the room to another VM that was waiting too. That is no setback, and cannot repeat for ever.
func (c *Checker) servedAnother(r move.Record) bool {
	host := c.ledger.Node(r.Room.Node)
	return host != nil && slices.ContainsFunc(host.Workloads, func(w *cluster.Workload) bool {
		_, migrated := w.Pod.Labels[virtv1.MigrationJobLabel]
		started := w.Pod.Status.StartTime
		return w.VM != nil && !migrated && w.Pod.CreationTimestamp.Time.Before(r.Started) &&
			((started == nil && !w.Ready) || (started != nil && started.After(r.Started)))
	})
}

// awaited keeps a workload in place on which the start of an unscheduled VM rests.
func awaited(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if len(c.ledger.Nominations()) == 0 || r.Urgency == move.Urgent {
		return move.Refusal{}
	}
	for _, ref := range w.Terms {
		if !ref.Member || !ref.Term.Required || (ref.Term.Kind != cluster.Affinity && ref.Term.Kind != cluster.TopologySpread) {
			continue
		}
		for _, n := range c.ledger.Nominations() {
			if n.Workload.Node == nil && n.Workload.RefTo(ref.Term).Declares {
				return move.Refuse(move.Busy, "%s is about to start, and its %s counts on it", n.Workload, ref.Term.Kind)
			}
		}
	}
	return move.Refusal{}
}
