package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// readingDelay is how far scrapes and rule evaluation may leave Prometheus behind the cluster.
const readingDelay = 3 * time.Minute

// mostMissing is the part of the long window that may be empty before it says nothing of what lasts.
const mostMissing = 0.5

// meter lays an input's readings over a snapshot, in place of any that it had.
type meter struct {
	*Snapshot
	in Input
}

// addLoad gives every node and workload its use. Where that is unknown, requests stand in for it.
func (m meter) addLoad() {
	for _, w := range m.Workloads {
		requested := w.Requests.Use()
		w.Use, w.Pattern, w.Guessed = [Windows]Use{requested, requested}, nil, false
		if w.VM != nil {
			w.VM.DirtyRate, w.VM.CPUDelay = 0, 0
		}
	}
	for _, n := range m.Nodes {
		n.Load, n.Unknown, n.Settling, n.Relieved = [Windows]NodeLoad{}, "", false, false
		n.HasPressure, n.LacksHistory = false, false
	}
	short := m.in.Readings.Short
	m.Measured = short != nil
	if !m.Measured {
		for _, n := range m.Nodes {
			n.Unknown = "there is no load source"
		}
		return
	}
	long := cmp.Or(m.in.Readings.Long, short)
	for _, warning := range slices.Concat(short.Warnings, long.Warnings) {
		if !slices.Contains(m.Warnings, warning) {
			m.Warnings = append(m.Warnings, warning)
		}
	}
	for _, n := range m.Nodes {
		m.readNode(n, short, long)
	}
	recent := m.attribute(Short, short)
	if len(long.Workloads) == 0 && len(short.Workloads) > 0 {
		// The long window cannot be corrected without its own series, so it counts only as far as they agree.
		for _, w := range m.Workloads {
			w.Use[Long] = w.Use[Short]
		}
	} else {
		m.attribute(Long, long)
	}
	m.noteDelays(short)
	m.markSettling(recent, m.in.lagBegins())
	m.warnOfGuesses(recent)
}

func (m meter) readNode(n *Node, short, long *metrics.Load) {
	recent, known := short.Nodes[n.Name]
	if !known {
		n.Unknown = cmp.Or(short.Unknown[n.Name], "it has no readings")
		return
	}
	lasting, known := long.Nodes[n.Name]
	if !known {
		n.Unknown = cmp.Or(long.Unknown[n.Name], "it has no history")
		return
	}
	if m.Sampled.IsZero() || recent.Sampled.Before(m.Sampled) {
		m.Sampled = recent.Sampled
	}
	n.HasPressure, n.LacksHistory = recent.Pressure != nil, lasting.Missing > mostMissing
	for window, reading := range [Windows]metrics.NodeLoad{Short: recent, Long: lasting} {
		n.Load[window] = NodeLoad{
			Use:      Use{reading.CPU, reading.Memory}.Of(n.Capacity),
			Pressure: valueOr(reading.Pressure, metrics.Pressure{}),
			Query:    valueOr(reading.Score, 0),
		}
	}
}

// noteDelays gives each VM its vCPU delay on the node where it runs now.
func (m meter) noteDelays(load *metrics.Load) {
	for i := range load.Workloads {
		entry := &load.Workloads[i]
		if entry.Kind != metrics.VM || entry.CPUDelay == 0 {
			continue
		}
		w := m.vmOf(entry)
		if w != nil && w.VM != nil && (entry.Node == "" || entry.Node == w.Node.Name) {
			w.VM.CPUDelay = entry.CPUDelay
		}
	}
}

// markSettling finds the nodes whose readings may still show moves that ended since the given time.
func (m meter) markSettling(recent *attribution, since time.Time) {
	mark := func(from, to string, corrected bool) {
		if n := m.nodes[from]; n != nil {
			n.Relieved = true
			n.Settling = n.Settling || !corrected || recent.unread[n.Index]
		}
		if n := m.nodes[to]; n != nil {
			n.Settling = n.Settling || !corrected || recent.unread[n.Index]
		}
	}
	for _, w := range m.Workloads {
		if w.Heading != nil {
			w.Node.Relieved = true
		}
		if w.VM == nil {
			continue
		}
		if s := w.VM.Instance.Status.MigrationState; migratedSince(s, since) {
			u := recent.usage[w.Index]
			mark(s.SourceNode, w.Node.Name, u != nil && u.located)
		}
	}
	for _, r := range m.Past {
		if r.Action == move.Evict && movedSince(r, since) {
			mark(r.From, cmp.Or(r.Landed, r.To), recent.podsLocated)
		}
	}
}

func (m meter) warnOfGuesses(recent *attribution) {
	measured := map[move.Action]bool{}
	movable := map[move.Action]bool{}
	for _, w := range m.Workloads {
		if recent.unread[w.Node.Index] {
			continue
		}
		measured[w.Action()] = measured[w.Action()] || recent.usage[w.Index].seen()
		movable[w.Action()] = movable[w.Action()] || (!w.Fixed.Refused() && w.Node.Known())
	}
	if movable[move.Migrate] && !measured[move.Migrate] {
		m.warnf("the load source has no per-workload series for VMs (kubevirt_vmi_cpu_usage_seconds_total): each node's load is shared among them by size")
	}
	if movable[move.Evict] && !measured[move.Evict] {
		m.warnf("the load source has no per-workload series for pods (container_cpu_usage_seconds_total): each node's load is shared among them by size")
	}
}
