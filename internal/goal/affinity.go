package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
)

// newStranded counts the holders of a required affinity that have none of its
// members near, so that no move takes away the workload on which another depends.
// A preferred affinity costs nothing: it asks for the piling up that we are here to undo.
func newStranded(_ *State, term *cluster.Term, tally *ledger.Tally) measure {
	return domainwise{tally.Assumed, func(_ cluster.Domain, c ledger.Count) int {
		if !term.Required || c.Members > 0 {
			return 0
		}
		return fullWeight * c.Declaring
	}}
}
