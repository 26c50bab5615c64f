package usage

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// readingDelay is how far scrapes and rule evaluation may leave Prometheus behind the cluster.
const readingDelay = 3 * time.Minute

// mostMissing is the part of the long window that may be empty before it says nothing of what lasts.
const mostMissing = 0.5

// meter fills in a Cluster.
type meter struct {
	*Cluster
	// launchers holds the index of each namespace that a series has asked for.
	launchers map[*cluster.Namespace]*launcherIndex
}

// Measure gives every node and workload of the snapshot its load.
func Measure(s *cluster.Snapshot, readings Readings) *Cluster {
	c := &Cluster{
		Snapshot: s, Readings: readings, Warnings: slices.Clone(s.Warnings),
		nodes: make([]Node, len(s.Nodes)), workloads: make([]Workload, len(s.Workloads)),
	}
	for i, w := range s.Workloads {
		requested := w.Requests.Use()
		c.workloads[i].Use = [Windows]cluster.Use{requested, requested}
	}
	if readings.Fault != "" {
		c.Warnings = append(c.Warnings, readings.Fault)
	}
	if c.Measured() {
		meter{c, map[*cluster.Namespace]*launcherIndex{}}.read(readings.Short, cmp.Or(readings.Long, readings.Short))
		return c
	}
	for i := range c.nodes {
		c.nodes[i].Unknown = "there is no load source"
	}
	return c
}

func (m meter) read(short, long *reading.Load) {
	for _, warning := range slices.Concat(short.Warnings, long.Warnings) {
		m.warn(warning)
	}
	for _, n := range m.Nodes {
		m.readNode(n, short, long)
	}
	recent := m.attribute(Short, short)
	if len(long.Workloads) == 0 && len(short.Workloads) > 0 {
		// The long window cannot be corrected without its own series, so it counts only as far as they agree.
		for i := range m.workloads {
			m.workloads[i].Use[Long] = m.workloads[i].Use[Short]
		}
	} else {
		m.attribute(Long, long)
	}
	m.noteBounds()
	m.addPast(m.Readings.Past)
	m.noteDelays(short)
	m.markContended(short)
	m.markSettling(recent)
	m.warnOfEstimates(recent)
}

func (m meter) warn(warning string) {
	if !slices.Contains(m.Warnings, warning) {
		m.Warnings = append(m.Warnings, warning)
	}
}

func (m meter) readNode(n *cluster.Node, short, long *reading.Load) {
	load := m.LoadOn(n)
	recent, known := short.Nodes[n.Name]
	if !known {
		load.Unknown = cmp.Or(short.Unknown[n.Name], "it has no readings")
		return
	}
	lasting, known := long.Nodes[n.Name]
	if !known {
		load.Unknown = cmp.Or(long.Unknown[n.Name], "it has no history")
		return
	}
	if m.Sampled.IsZero() || recent.Sampled.Before(m.Sampled) {
		m.Sampled = recent.Sampled
	}
	load.HasPressure, load.LacksHistory = recent.Pressure != nil, lasting.Missing > mostMissing
	for window, measured := range [Windows]reading.NodeLoad{Short: recent, Long: lasting} {
		load.Mean[window] = Mean{
			Use:      cluster.Use{CPU: measured.CPU, Memory: measured.Memory}.Of(n.Capacity),
			Pressure: ptr.Deref(measured.Pressure, reading.Pressure{Memory: measured.LoneMemoryPressure}),
			Query:    ptr.Deref(measured.Score, 0),
		}
	}
}

// markSettling finds the nodes whose readings may still show a move.
func (m meter) markSettling(recent *attribution) {
	since := m.Now.Add(-m.Readings.Short.Window - readingDelay)
	mark := func(from, to string, corrected bool) {
		for _, name := range []string{from, to} {
			if n := m.Node(name); n != nil {
				load := m.LoadOn(n)
				load.Relieved = load.Relieved || name == from
				load.Settling = load.Settling || !corrected
			}
		}
	}
	for _, w := range m.Workloads {
		if w.TargetNode != nil {
			m.LoadOn(w.Node).Relieved = true
		}
		if w.VM == nil {
			continue
		}
		if s := w.VM.Instance.Status.MigrationState; migratedSince(s, since) {
			sum := recent.sums[w.Index]
			mark(s.SourceNode, w.Node.Name, sum != nil && sum.located)
		}
	}
	for _, r := range m.History {
		if r.Action == move.Evict && movedSince(r, since) {
			mark(r.From, cmp.Or(r.Landed, r.To), recent.podsLocated)
		}
	}
}

func migratedSince(s *virtv1.VirtualMachineInstanceMigrationState, since time.Time) bool {
	return s != nil && !s.Failed && s.EndTimestamp != nil && s.EndTimestamp.After(since)
}

func movedSince(r move.Record, since time.Time) bool {
	return r.Result != move.Skipped && (r.UnderWay() || r.Ended.After(since))
}

func (m meter) warnOfEstimates(recent *attribution) {
	measured := map[move.Action]bool{}
	movable := map[move.Action]bool{}
	for _, w := range m.Workloads {
		measured[w.Action()] = measured[w.Action()] || recent.sums[w.Index].seen()
		movable[w.Action()] = movable[w.Action()] || (!w.Unmovable.Refused() && m.LoadOn(w.Node).Known())
	}
	if movable[move.Migrate] && !measured[move.Migrate] {
		m.warn("the load source has no per-workload series for VMs (kubevirt_vmi_cpu_usage_seconds_total): each node's load is shared among them by size")
	}
	if movable[move.Evict] && !measured[move.Evict] {
		m.warn("the load source has no per-workload series for pods (container_cpu_usage_seconds_total): each node's load is shared among them by size")
	}
}
