package usage

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

const (
	// SaturatedCPU is the use of a node's CPU from which its workloads wait for it.
	SaturatedCPU = 0.95
	// NearlyFull is the use of a node's memory over which pressure means that the node is short of it.
	NearlyFull = 0.9
	// Pressure alone may come from a container's own limits, and high use alone may cost nobody anything.
	contendedPressure = 0.02
)

// Starved is the share of the CPU that a VM wanted over the short window, and did not get.
func (w *Workload) Starved() float64 {
	if w.CPUDelay <= 0 {
		return 0
	}
	return w.CPUDelay / (w.Use[Short].CPU + w.CPUDelay)
}

// noteDelays gives each VM its vCPU delay on the node where it runs now.
func (m meter) noteDelays(load *reading.Load) {
	for i := range load.Workloads {
		entry := &load.Workloads[i]
		if entry.Kind != reading.VM || entry.CPUDelay == 0 {
			continue
		}
		w := m.vmOf(entry)
		if w != nil && w.VM != nil && (entry.Node == "" || entry.Node == w.Node.Name) {
			m.LoadOf(w).CPUDelay = entry.CPUDelay
		}
	}
}

// markContended finds the nodes whose workloads wait for CPU or memory, over the whole short window.
func (m meter) markContended(short *reading.Load) {
	for _, n := range m.Nodes {
		load := m.LoadOn(n)
		if !load.Known() {
			continue
		}
		now := load.Mean[Short]
		share := now.Use.Over(n.Capacity)
		load.ShortOfMemory = share.Memory > NearlyFull && now.Pressure.Memory >= contendedPressure
		// Those who stay take up what one who has just left was getting, which the corrected use does not show.
		busy := max(share.CPU, short.Nodes[n.Name].CPU) >= SaturatedCPU
		if load.Saturated = busy && (now.Pressure.CPU >= contendedPressure || !load.HasPressure); load.Saturated {
			m.noteUnserved(n)
		}
	}
}

func (m meter) noteUnserved(n *cluster.Node) {
	for _, w := range n.Workloads {
		m.LoadOf(w).Unserved = m.LoadOf(w).Denied()
	}
}
