package fit

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// attachLimits is the scheduler's NodeVolumeLimits. A volume that several pods of a node use counts once.
func attachLimits(p *Probe) test {
	w := p.workload
	if len(w.Attachments) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		if len(n.AttachLimits) == 0 {
			return move.Refusal{}
		}
		attached, counts := p.attachedTo(n)
		for _, a := range w.Attachments {
			if attached[a] {
				continue
			}
			counts[a.Driver]++
			if limit, limited := n.AttachLimits[a.Driver]; limited && counts[a.Driver] > limit {
				return move.Refuse(move.TooManyVolumes, "%s can attach %d volumes of %s, and has no room for %s", n.Name, limit, a.Driver, a.Volume)
			}
		}
		return move.Refusal{}
	}
}

// attachedTo returns the volumes that the next pod would find on the node, and their number for each driver.
func (p *Probe) attachedTo(n *cluster.Node) (map[cluster.Attachment]bool, map[string]int) {
	attached, counts := map[cluster.Attachment]bool{}, map[string]int{}
	account := p.ledger.On(n)
	for _, other := range slices.Concat(account.Assumed(), account.Reservations()) {
		for _, a := range other.Attachments {
			if !attached[a] && (other != p.workload || !p.vacates(n)) {
				attached[a] = true
				counts[a.Driver]++
			}
		}
	}
	return attached, counts
}
