package search

import (
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// prospect is a host that an Opener might open.
type prospect struct {
	host      *cluster.Node
	lacks     cluster.Requests
	readiness float64
	// vms may leave, the cheapest first.
	vms []*cluster.Workload
	// fewest is how many of them have to. It is 0 if all would not do.
	fewest int
	// direct is the same without those that no node has room for as it is.
	direct int
}

func (o *Opener) prospect(host *cluster.Node, vms []*cluster.Workload) *prospect {
	p := &prospect{host: host, vms: vms, readiness: o.readiness(host, nil)}
	for _, amount := range o.vm.Requests {
		if amount.Quantity -= o.sim.Ledger.On(host).FreeSoon(amount.Resource); amount.Quantity > 0 {
			p.lacks = append(p.lacks, amount)
		}
	}
	if fewest := p.fewestOf(vms, nil); fewest <= len(vms) {
		p.fewest = fewest
	}
	return p
}

// fewestOf returns how many of the VMs have to leave besides the chosen ones, at least. It is more than there are if all would not do.
func (p *prospect) fewestOf(vms, chosen []*cluster.Workload) (fewest int) {
	sizes := make([]int64, len(vms))
	for _, lack := range p.lacks {
		for _, w := range chosen {
			lack.Quantity -= w.RequestsOn(p.host).Of(lack.Resource)
		}
		for i, w := range vms {
			sizes[i] = w.RequestsOn(p.host).Of(lack.Resource)
		}
		slices.Sort(sizes)
		needed := 0
		for ; lack.Quantity > 0; needed++ {
			if needed == len(vms) {
				return needed + 1
			}
			lack.Quantity -= sizes[len(vms)-1-needed]
		}
		fewest = max(fewest, needed)
	}
	return fewest
}

// sets yields those of so many of the VMs whose going would leave room, the cheaper first. Each is valid until the next.
func (p *prospect) sets(vms []*cluster.Workload, size int) iter.Seq[[]*cluster.Workload] {
	return func(yield func([]*cluster.Workload) bool) {
		// Where several resources lack, a choice may be seen to fail only late.
		const mostChoices = 10_000
		choices := 0
		// The dearest VM is chosen first, and from the cheap end, so that no set has one that it could do without.
		var choose func(chosen []*cluster.Workload, below int) bool
		choose = func(chosen []*cluster.Workload, below int) bool {
			left := size - len(chosen)
			if choices++; left > below || p.fewestOf(vms[:below], chosen) > left {
				return choices < mostChoices
			}
			if left == 0 {
				return yield(chosen)
			}
			for i := left - 1; i < below; i++ {
				if !choose(append(chosen, vms[i]), i) {
					return false
				}
			}
			return true
		}
		choose(nil, len(vms))
	}
}
