package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// Focus names the nodes of a large cluster whose workloads are worth reading.
type Focus struct {
	// Nodes are sorted.
	Nodes []string
	// Moved is set if the readings may still lag a move.
	Moved bool
}

// With returns the readings with those of some nodes, and their workloads, laid over them. It changes neither.
func (r Readings) With(closer Readings) Readings {
	return Readings{Short: overlay(r.Short, closer.Short), Long: overlay(r.Long, closer.Long)}
}

func overlay(all, some *reading.Load) *reading.Load {
	load := *some
	load.Nodes, load.Unknown = map[string]reading.NodeLoad{}, map[string]string{}
	maps.Copy(load.Nodes, all.Nodes)
	maps.Copy(load.Unknown, all.Unknown)
	for _, name := range some.WorkloadsOn {
		delete(load.Nodes, name)
		delete(load.Unknown, name)
	}
	maps.Copy(load.Nodes, some.Nodes)
	maps.Copy(load.Unknown, some.Unknown)
	load.Warnings = slices.Concat(all.Warnings, some.Warnings)
	return &load
}

// Unread reports whether the node's workloads were left out of the readings.
func (r Readings) Unread(node string) bool {
	return r.Short != nil && r.Short.WorkloadsOn != nil && !slices.Contains(r.Short.WorkloadsOn, node)
}

func (m meter) unreadNodes(load *reading.Load) []bool {
	unread := slices.Repeat([]bool{load.WorkloadsOn != nil}, len(m.Nodes))
	for _, name := range load.WorkloadsOn {
		if n := m.Node(name); n != nil {
			unread[n.Index] = false
		}
	}
	return unread
}

// Lagging lists both ends of each move that the short window may still show, newest first, with repeats.
func (c *Cluster) Lagging() []string {
	type end struct {
		node string
		at   time.Time
	}
	var ends []end
	since := c.lagBegins()
	for _, vmi := range c.Objects.VMIs {
		if s := vmi.Status.MigrationState; migratedSince(s, since) {
			ends = append(ends, end{s.SourceNode, s.EndTimestamp.Time}, end{vmi.Status.NodeName, s.EndTimestamp.Time})
		}
	}
	for _, r := range c.History {
		if !movedSince(r, since) {
			continue
		}
		at := r.Ended
		if r.UnderWay() {
			at = c.Now
		}
		ends = append(ends, end{r.From, at}, end{cmp.Or(r.Landed, r.To), at})
	}
	slices.SortFunc(ends, func(a, b end) int { return cmp.Or(b.at.Compare(a.at), cmp.Compare(a.node, b.node)) })
	nodes := make([]string, len(ends))
	for i, e := range ends {
		nodes[i] = e.node
	}
	return nodes
}

// lagBegins is the time after which a move may still show in the short window.
func (c *Cluster) lagBegins() time.Time { return c.Now.Add(-c.Readings.Short.Window - readingDelay) }

func migratedSince(s *virtv1.VirtualMachineInstanceMigrationState, since time.Time) bool {
	return s != nil && !s.Failed && s.EndTimestamp != nil && s.EndTimestamp.After(since)
}

func movedSince(r move.Record, since time.Time) bool {
	return r.Result != move.Skipped && (r.UnderWay() || r.Ended.After(since))
}

// WithWarning returns the readings with one more warning. It does not change them.
func (r Readings) WithWarning(warning string) Readings {
	short := *r.Short
	short.Warnings = append(slices.Clip(short.Warnings), warning)
	r.Short = &short
	return r
}
