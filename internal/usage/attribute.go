package usage

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// seriesSum sums series, each weighted by the share of the window that it covers.
type seriesSum struct {
	weighted cluster.Use
	share    float64
	// located is set if the series say on which node the load was.
	located bool
}

// with adds a series to u, or to a new seriesSum if that is nil.
func (u *seriesSum) with(entry *reading.WorkloadLoad) *seriesSum {
	if u == nil {
		u = &seriesSum{}
	}
	u.weighted = u.weighted.Plus(contribution(entry))
	u.share += entry.Share
	u.located = entry.Node != ""
	return u
}

func (u *seriesSum) seen() bool { return u != nil && u.share > 0 }

func (u *seriesSum) mean() cluster.Use { return u.weighted.Times(1 / u.share) }

func contribution(entry *reading.WorkloadLoad) cluster.Use {
	return cluster.Use{CPU: entry.CPU, Memory: entry.Memory}.Times(entry.Share)
}

// attribution is one window's series, matched to workloads and nodes.
type attribution struct {
	// sums is nil for a workload without a series.
	sums []*seriesSum
	// explained is the part of each node's reading that series account for.
	explained []cluster.Use
	// departed holds the series of deleted pods, by the prefix that their replacements' names share.
	departed    map[types.NamespacedName]*seriesSum
	podsLocated bool
	// hasVMs and hasPods are set if there is any series of the kind.
	hasVMs, hasPods bool
}

// sumOf falls back on the pods that a pod has replaced.
func (a *attribution) sumOf(w *cluster.Workload) *seriesSum {
	if sum := a.sums[w.Index]; sum.seen() || w.VM != nil || len(a.departed) == 0 {
		return sum
	}
	return a.departed[replicaPrefix(w.Namespace.Name, w.Name)]
}

func (a *attribution) hasKindOf(w *cluster.Workload) bool {
	if w.VM != nil {
		return a.hasVMs
	}
	return a.hasPods
}

// attribute sets each workload's use over a window, and corrects the nodes' readings for lag.
//
// A reading averages over workloads that have left since, and only partly over
// those that have come. So what the series place on a node is taken out of its
// measured, and what runs there now is put in.
func (m meter) attribute(window Window, load *reading.Load) *attribution {
	a := m.match(load)
	present := make([]cluster.Use, len(m.Nodes))
	var unmeasured []*cluster.Workload
	for _, w := range m.Workloads {
		own, sum := m.LoadOf(w), a.sumOf(w)
		if !sum.seen() && window == Long && !own.Estimated {
			// It began after the long window ended. If its whole kind lacks series, the node's reading holds it already.
			if own.Use[Long] = own.Use[Short]; a.hasKindOf(w) {
				present[w.Node.Index] = present[w.Node.Index].Plus(own.Use[Long])
			}
			continue
		}
		if !sum.seen() {
			unmeasured, own.Estimated = append(unmeasured, w), own.Estimated || window == Short
			continue
		}
		use := sum.mean()
		if use.Memory == 0 {
			use.Memory = w.Requests.Use().Memory
			// The reading holds that memory, though no series shows it.
			a.explained[w.Node.Index].Memory += use.Memory
		}
		own.Use[window], present[w.Node.Index] = use, present[w.Node.Index].Plus(use)
	}
	m.shareBySize(unmeasured, window, a.explained)
	for i := range m.nodes {
		mean := &m.nodes[i].Mean[window]
		mean.Use = mean.Use.Plus(present[i]).Minus(a.explained[i])
	}
	return a
}

// shareBySize gives workloads without series their part of the node's reading,
// but between them no more CPU than the others' series leave.
func (m meter) shareBySize(unmeasured []*cluster.Workload, window Window, explained []cluster.Use) {
	all, sharing := make([]cluster.Use, len(m.Nodes)), make([]cluster.Use, len(m.Nodes))
	for _, w := range unmeasured {
		i := w.Node.Index
		if sharing[i] == (cluster.Use{}) {
			for _, other := range w.Node.Workloads {
				all[i] = all[i].Plus(size(other))
			}
		}
		sharing[i] = sharing[i].Plus(size(w))
	}
	for _, w := range unmeasured {
		if i := w.Node.Index; m.nodes[i].Known() {
			measured, own := m.nodes[i].Mean[window].Use, size(w)
			ofAll, ofRest := own.Over(all[i]).Of(measured), own.Over(sharing[i]).Of(measured.Minus(explained[i]))
			m.LoadOf(w).Use[window] = cluster.Use{CPU: min(ofAll.CPU, ofRest.CPU), Memory: max(ofAll.Memory, w.Requests.Use().Memory)}
		}
	}
}

func (m meter) match(load *reading.Load) *attribution {
	a := &attribution{
		sums:      make([]*seriesSum, len(m.Workloads)),
		explained: make([]cluster.Use, len(m.Nodes)),
		departed:  map[types.NamespacedName]*seriesSum{},
	}
	// A VM shows both in KubeVirt's series and in its launcher's. The latter are only a fallback.
	for i := range load.Workloads {
		kind := load.Workloads[i].Kind
		a.hasVMs, a.hasPods = a.hasVMs || kind == reading.VM, a.hasPods || kind == reading.Pod
	}
	for i := range load.Workloads {
		entry := &load.Workloads[i]
		var w *cluster.Workload
		var launcher bool
		switch {
		case entry.Kind == reading.VM:
			w = m.vmOf(entry)
		case a.hasVMs && namedAsLauncher(entry):
			continue
		default:
			if w, launcher = m.podOf(entry); launcher && a.hasVMs {
				continue
			}
			a.podsLocated = a.podsLocated || (!launcher && entry.Node != "")
		}
		// What ran throughout in a namespace that a dump leaves out has not gone anywhere.
		if ns := m.NamespaceNamed(entry.Namespace); w != nil || entry.Share < 1 || (ns != nil && ns.HasPods) {
			m.add(a, entry, w, m.Node(entry.Node))
		}
	}
	return a
}

// add counts a series of a workload, which is nil if it is gone, on a node, which is nil if unnamed.
func (m meter) add(a *attribution, entry *reading.WorkloadLoad, w *cluster.Workload, node *cluster.Node) {
	switch {
	case w != nil:
		a.sums[w.Index] = a.sums[w.Index].with(entry)
		if entry.Pattern != nil {
			m.LoadOf(w).addPattern(entry.Pattern)
		}
		if w.VM != nil {
			m.LoadOf(w).DirtyRate = max(m.LoadOf(w).DirtyRate, entry.DirtyRate)
		}
		if entry.Node == "" {
			node = w.Node
		}
	case entry.Kind == reading.Pod && node != nil:
		prefix := replicaPrefix(entry.Namespace, entry.Name)
		a.departed[prefix] = a.departed[prefix].with(entry)
	}
	if node != nil {
		a.explained[node.Index] = a.explained[node.Index].Plus(contribution(entry))
	}
}

// replicaPrefix drops the generated end of a pod's name.
func replicaPrefix(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name[:max(0, strings.LastIndexByte(name, '-'))]}
}

// size weighs a workload whose use is not measured. A VM requests a tenth of its vCPUs, so those count instead.
func size(w *cluster.Workload) cluster.Use {
	smallest := cluster.Use{CPU: 0.1, Memory: 1 << 26}
	requested := w.Requests.Use()
	if w.VM != nil {
		requested.CPU = w.VM.VCPUs
	}
	return cluster.Use{CPU: max(requested.CPU, smallest.CPU), Memory: max(requested.Memory, smallest.Memory)}
}
