package cluster

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// usage sums series, each weighted by the share of the window that it covers.
type usage struct {
	weighted Use
	share    float64
	// located is set if the series say on which node the load was.
	located bool
}

// with adds a series to u, or to a new usage if that is nil.
func (u *usage) with(entry *metrics.WorkloadLoad) *usage {
	if u == nil {
		u = &usage{}
	}
	u.weighted = u.weighted.Plus(contribution(entry))
	u.share += entry.Share
	u.located = entry.Node != ""
	return u
}

func (u *usage) seen() bool { return u != nil && u.share > 0 }

func (u *usage) mean() Use { return u.weighted.Times(1 / u.share) }

func contribution(entry *metrics.WorkloadLoad) Use {
	return Use{entry.CPU, entry.Memory}.Times(entry.Share)
}

// attribution is one window's series, matched to workloads and nodes.
type attribution struct {
	// usage is nil for a workload without a series.
	usage []*usage
	// explained is the part of each node's reading that series account for.
	explained []Use
	// unread marks the nodes whose workloads were not asked for. Their readings stand as they are.
	unread []bool
	// departed holds the series of deleted pods, by the prefix that their replacements' names share.
	departed    map[types.NamespacedName]*usage
	podsLocated bool
	patterned   []patterned
}

// attribute sets each workload's use over a window, and corrects the nodes' readings for lag.
//
// A reading averages over workloads that have left since, and only partly over
// those that have come. So what the series place on a node is taken out of its
// reading, and what runs there now is put in.
func (m meter) attribute(window Window, load *metrics.Load) *attribution {
	a := m.match(load)
	present, sharing := make([]Use, len(m.Nodes)), make([]Use, len(m.Nodes))
	unmeasured := make([]*Workload, 0, len(m.Workloads))
	for _, w := range m.Workloads {
		u := a.usage[w.Index]
		if !u.seen() && w.VM == nil && len(a.departed) > 0 {
			u = a.departed[replicaPrefix(w.Namespace.Name, w.Name)]
		}
		if !u.seen() {
			unmeasured, sharing[w.Node.Index] = append(unmeasured, w), sharing[w.Node.Index].Plus(w.size)
			w.Guessed = w.Guessed || window == Short
			continue
		}
		w.Use[window] = u.mean()
		if w.Use[window].Memory == 0 {
			w.Use[window].Memory = w.Requests.Use().Memory
			// The reading holds that memory, though no series shows it.
			a.explained[w.Node.Index].Memory += w.Use[window].Memory
		}
		present[w.Node.Index] = present[w.Node.Index].Plus(w.Use[window])
	}
	for _, p := range a.patterned {
		p.workload.addPattern(p.entry)
		m.Patterned = true
	}
	m.shareBySize(unmeasured, sharing, window, a.explained)
	for i, n := range m.Nodes {
		if !a.unread[i] {
			n.Load[window].Use = n.Load[window].Use.Plus(present[i]).Minus(a.explained[i])
		}
	}
	return a
}

// shareBySize gives workloads without series their part of the node's reading,
// but between them no more CPU than the others' series leave.
func (m meter) shareBySize(unmeasured []*Workload, sharing []Use, window Window, explained []Use) {
	for _, w := range unmeasured {
		if n := w.Node; n.Known() {
			reading := n.Load[window].Use
			ofAll := w.size.Over(n.size).Of(reading)
			ofRest := w.size.Over(sharing[n.Index]).Of(reading.Minus(explained[n.Index]))
			w.Use[window] = Use{min(ofAll.CPU, ofRest.CPU), max(ofAll.Memory, w.Requests.Use().Memory)}
		}
	}
}

func (m meter) match(load *metrics.Load) *attribution {
	a := &attribution{
		usage:     make([]*usage, len(m.Workloads)),
		explained: make([]Use, len(m.Nodes)),
		unread:    m.unreadNodes(load),
		departed:  map[types.NamespacedName]*usage{},
	}
	// A VM shows both in KubeVirt's series and in its launcher's. The latter are only a fallback.
	vmSeries := false
	for i := range load.Workloads {
		vmSeries = vmSeries || load.Workloads[i].Kind == metrics.VM
	}
	for i := range load.Workloads {
		entry := &load.Workloads[i]
		var w *Workload
		var launcher bool
		switch {
		case entry.Kind == metrics.VM:
			w = m.vmOf(entry)
		case vmSeries && namedAsLauncher(entry):
			continue
		default:
			if w, launcher = m.podOf(entry); launcher && vmSeries {
				continue
			}
			a.podsLocated = a.podsLocated || (!launcher && entry.Node != "")
		}
		// What ran throughout in a namespace that a dump leaves out has not gone anywhere.
		if ns := m.namespaces[entry.Namespace]; w != nil || entry.Share < 1 || (ns != nil && ns.hasPods) {
			a.add(entry, w, m.nodes[entry.Node])
		}
	}
	return a
}

// add counts a series of a workload, which is nil if it is gone, on a node, which is nil if unnamed.
func (a *attribution) add(entry *metrics.WorkloadLoad, w *Workload, node *Node) {
	switch {
	case w != nil:
		a.usage[w.Index] = a.usage[w.Index].with(entry)
		if entry.Pattern != nil {
			a.patterned = append(a.patterned, patterned{w, entry})
		}
		if w.VM != nil {
			w.VM.DirtyRate = max(w.VM.DirtyRate, entry.DirtyRate)
		}
		if entry.Node == "" {
			node = w.Node
		}
	case entry.Kind == metrics.Pod && node != nil:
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
func size(w *Workload) Use {
	smallest := Use{CPU: 0.1, Memory: 1 << 26}
	requested := w.Requests.Use()
	if w.VM != nil {
		requested.CPU = w.VM.VCPUs
	}
	return Use{max(requested.CPU, smallest.CPU), max(requested.Memory, smallest.Memory)}
}
