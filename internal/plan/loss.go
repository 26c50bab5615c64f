package plan

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	mostWorstOff = 5
	// Every VM waits a little, and a large share of an idle one's few cycles is no loss.
	noticeableShare, noticeableCores = 0.05, 0.05
)

// Loss is what a VM lost over the short window.
type Loss struct {
	// UnservedCPU is the share of the CPU that it wanted and did not get, by its vCPU delay.
	UnservedCPU float64 `json:"unservedCPU"`
	// AtOwnLimit is set if what it waits for is its own CPU limit, and not its host.
	AtOwnLimit bool `json:"atOwnLimit,omitempty"`
	// HostMemoryPressure is the share of the time in which some task on its host waited for memory.
	HostMemoryPressure float64 `json:"hostMemoryPressure"`
}

// VMLoss is a VM's loss before the plan's moves.
type VMLoss struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Node      string `json:"node"`
	Loss
}

// CPUDemand sums, over the VMs on the policy's nodes, the cores that they used and those that they waited for.
type CPUDemand struct{ Served, Unserved float64 }

func lossOf(c *usage.Cluster, w *cluster.Workload) Loss {
	return Loss{
		UnservedCPU: move.Rounded(c.LoadOf(w).Starved()), AtOwnLimit: c.LoadOf(w).Throttled(),
		HostMemoryPressure: move.Rounded(c.LoadOn(w.Node).Mean[usage.Short].Pressure.Memory),
	}
}

func (l Loss) toOthers() float64 {
	if l.AtOwnLimit {
		return l.HostMemoryPressure
	}
	return l.UnservedCPU + l.HostMemoryPressure
}

// losses returns the VMs that lose most, the worst first, and the sum of all VMs' demand. That is nil where none is measured.
func losses(s *search.Simulation) (worst []VMLoss, total *CPUDemand) {
	c := s.Ledger.Cluster
	for _, w := range c.Workloads {
		load := c.LoadOf(w)
		if w.VM == nil || w.Terminating || !s.Fit.InScope(w.Node) || !c.LoadOn(w.Node).Known() {
			continue
		}
		if !load.Estimated {
			if total == nil {
				total = &CPUDemand{}
			}
			total.Served, total.Unserved = total.Served+load.Use[usage.Short].CPU, total.Unserved+load.CPUDelay
		}
		if (load.Starved() >= noticeableShare && load.CPUDelay >= noticeableCores && !load.Throttled()) || c.LoadOn(w.Node).ShortOfMemory {
			worst = append(worst, VMLoss{w.Namespace.Name, w.Name, w.Node.Name, lossOf(c, w)})
		}
	}
	slices.SortStableFunc(worst, func(a, b VMLoss) int { return cmp.Compare(b.toOthers(), a.toOthers()) })
	return slices.Clone(worst[:min(len(worst), mostWorstOff)]), total
}
