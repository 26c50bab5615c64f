package failover

import (
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
)

// size is the VMs that request the same.
type size struct {
	example *cluster.Workload
	vms     []*cluster.Workload
	// in counts them in each domain that has any.
	in map[*Domain]int
}

// ample proves, without trying any failure, that all VMs could restart, also after any one more move of a workload
// that is no larger than the margin. It says no wherever it cannot tell.
//
// VMs start largest first. Each takes away a bounded number of the places that the nodes have for a smaller one.
// So a VM finds a place if more are left, after the worst failure, than the VMs before it can take.
func (r *restarter) ample(margin *cluster.Workload) bool {
	sizes := r.sizes()
	for i, s := range sizes {
		wanted := r.count * mostTaken(sizes[:i+1], s.example)
		if margin != nil {
			wanted += 2 * placesTaken(margin, s.example) // it takes places where it arrives, and may be lost there too
		}
		proved := map[fit.Needs]bool{}
		for _, w := range s.vms {
			if needs := r.fit.BootNeeds(w); !proved[needs] || !fit.Independent(w) {
				if !r.hasPlaces(w, wanted) {
					return false
				}
				proved[needs] = proved[needs] || fit.Independent(w)
			}
		}
	}
	return true
}

// mostTaken is the most places for a VM that one domain's VMs of some sizes take away.
func mostTaken(sizes []*size, w *cluster.Workload) (most int) {
	taken := map[*Domain]int{}
	for _, s := range sizes {
		each := placesTaken(s.example, w)
		for d, vms := range s.in {
			taken[d] += vms * each
			most = max(most, taken[d])
		}
	}
	return most
}

// sizes returns those of the VMs that could be restarted, the largest first.
func (r *restarter) sizes() (sizes []*size) {
	byUse := map[cluster.Use][]*size{}
	for _, d := range r.domains {
		for _, n := range d.Nodes {
			for _, w := range r.ledger.On(n).Assumed() {
				if w.VM == nil || r.pinned(w).Refused() {
					continue
				}
				use := w.Requests.Use()
				i := slices.IndexFunc(byUse[use], func(s *size) bool { return slices.Equal(s.example.Requests, w.Requests) })
				if i < 0 {
					i, byUse[use] = len(byUse[use]), append(byUse[use], &size{example: w, in: map[*Domain]int{}})
					sizes = append(sizes, byUse[use][i])
				}
				s := byUse[use][i]
				s.vms, s.in[d] = append(s.vms, w), s.in[d]+1
			}
		}
	}
	slices.SortStableFunc(sizes, func(a, b *size) int { return cluster.LargestFirst(a.example, b.example) })
	return sizes
}

// placesTaken is the most places for a VM that another workload takes away by starting on a node.
func placesTaken(other, w *cluster.Workload) int {
	places := int64(1)
	for _, amount := range w.Requests {
		places = max(places, (other.Requests.Of(amount.Resource)+amount.Quantity-1)/amount.Quantity)
	}
	return int(places)
}

// hasPlaces reports whether so many places for the VM are left after any failure.
func (r *restarter) hasPlaces(w *cluster.Workload, wanted int) bool {
	most := int64(math.MaxInt32)
	if !fit.Independent(w) {
		if !fit.OnlyHostsMatter(w) {
			return false
		}
		most = 1 // one VM that repels it closes the whole node
	}
	start, in := r.fit.Restart(w), map[*Domain]int{}
	var sum, largest int
	for _, n := range r.survivors {
		places := most
		for _, amount := range w.Requests {
			places = min(places, r.ledger.On(n).FreeSoon(amount.Resource)/amount.Quantity)
		}
		d := r.domainOf[n.Index]
		if places < 1 || d == nil || n == r.ledger.AssumedNode(w) || start.ButForRoom(n).Refused() {
			continue
		}
		more := min(int(places), wanted-in[d])
		in[d], sum = in[d]+more, sum+more
		if largest = max(largest, in[d]); sum-r.count*largest >= wanted {
			return true
		}
	}
	return false
}
