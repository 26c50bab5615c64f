package sim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var faultDetails = map[Fault]string{
	Missing: "Prometheus has no series for it",
	Absurd:  "its CPU use reads 7.3, which is not between 0 and 1",
	Stale:   "its newest sample is 10m0s old",
}

// Readings returns the true mean load over the policy's windows, which end the lag before now.
// The score of a policy's own query is the host's CPU use.
func (w *World) Readings(_ context.Context, _ time.Time, _ []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	scored := p.Goals.Load != nil && p.Goals.Load.Profile == threshold.Query
	readings := usage.Readings{Short: w.monitoring.load(p.Windows.Short, w.monitoring.window(p.Windows.Short), scored), Long: w.monitoring.longLoad(p.Windows.Long, scored)}
	if p.Goals.Load != nil && p.Goals.Load.Source == policy.Prometheus && !w.metrics.NoWorkloads {
		readings.Past = w.monitoring.past()
	}
	return readings, nil
}

// reclaimFrom is the use of memory from which the kernel stalls tasks to free some, and the more the fuller it is.
const reclaimFrom = 0.93

// monitoring is the model of Prometheus: it records the true load, and answers with the described faults.
type monitoring struct {
	config Metrics
	clock  *clock
	store  *store
	// kept is the last answer about the past.
	kept keptPast
	long keptLoad
}

// meter records each host's load from now on. Its CPU pressure is the share of demand that goes unserved.
func (m *monitoring) meter() {
	busy, used := map[*host]float64{}, map[*host]float64{}
	for _, wl := range m.store.workloads {
		busy[wl.pod.host] += wl.busy.at(m.clock.now)
		used[wl.pod.host] += wl.UsedGiB
	}
	for _, h := range m.store.hosts {
		demand := (h.Busy + busy[h]) / h.Cores
		h.demand.set(m.clock.now, demand)
		h.cpu.set(m.clock.now, min(1, demand))
		h.memory.set(m.clock.now, min(1, used[h]/h.MemoryGiB))
		h.pressure.set(m.clock.now, min(1, h.Throttled+1-1/max(1, demand)))
		h.swapping.set(m.clock.now, min(1, max(0, used[h]/h.MemoryGiB-reclaimFrom)/(1-reclaimFrom)))
	}
}

// addPatterns gives each of a VM's series the pattern of its whole window, which is what they come to between them.
func (m *monitoring) addPatterns(load *metrics.Load, end time.Duration) {
	start, length := end-load.Window, load.Window/metrics.PatternParts
	varying := map[[2]string]*workload{}
	for _, wl := range m.store.workloads {
		if wl.vm != nil && len(wl.busy) > 1 {
			varying[[2]string{wl.Namespace, wl.name}] = wl
		}
	}
	for i := range load.Workloads {
		entry := &load.Workloads[i]
		wl := varying[[2]string{entry.Namespace, entry.Name}]
		if wl == nil || entry.Kind != metrics.VM {
			continue
		}
		entry.Pattern = make([]float64, metrics.PatternParts)
		for part := range time.Duration(metrics.PatternParts) {
			entry.Pattern[part] = wl.busy.mean(span{start + part*length, start + (part+1)*length})
		}
	}
}

// keptLoad is the last answer about the long window.
type keptLoad struct {
	over   span
	scored bool
	load   *metrics.Load
}

// longLoad ends the window on the clock, as the reader of a real Prometheus does, unless a host's load would then be unknown.
func (m *monitoring) longLoad(window time.Duration, scored bool) *metrics.Load {
	latest := m.window(window)
	over := latest
	over.to = epoch.Add(latest.to).Truncate(window / metrics.PatternParts).Sub(epoch)
	if over.from = over.to - window; m.config.NoHistory {
		over.from = max(0, over.from)
	}
	if over.length() <= 0 || len(m.guessedAt(over.to)) > 0 {
		over = latest
	}
	if m.long.load == nil || m.long.over != over || m.long.scored != scored {
		m.long = keptLoad{over, scored, m.load(window, over, scored)}
		m.addPatterns(m.long.load, over.to)
	}
	return m.long.load
}

func (m *monitoring) load(window time.Duration, over span, scored bool) *metrics.Load {
	load := m.hostLoad(window, over, scored)
	if !m.config.NoWorkloads && over.length() > 0 {
		load.Workloads = m.workloadLoads(over)
	}
	return load
}

// window returns the span that a query made now covers.
func (m *monitoring) window(length time.Duration) span {
	end := m.clock.now - m.config.Lag.Duration
	if m.config.NoHistory {
		return span{max(0, end-length), end}
	}
	return span{end - length, end}
}

func (m *monitoring) hostLoad(window time.Duration, over span, scored bool) *metrics.Load {
	guessed := m.guessedAt(over.to)
	load := &metrics.Load{Window: window, Nodes: make(map[string]metrics.NodeLoad, len(m.store.hosts)), Unknown: map[string]string{}}
	for _, h := range m.store.hosts {
		why := cmp.Or(faultDetails[h.Fault], guessed[h])
		if over.length() <= 0 {
			why = "it has no samples yet"
		}
		if why != "" {
			load.Unknown[h.Name] = why
			continue
		}
		node := metrics.NodeLoad{CPU: h.cpu.mean(over), Memory: h.memory.mean(over), Sampled: epoch.Add(over.to)}
		if !m.config.NoPressure {
			node.Pressure = &metrics.Pressure{CPU: h.pressure.mean(over), Memory: h.swapping.mean(over)}
		}
		if scored {
			node.Score = new(node.CPU)
		}
		load.Nodes[h.Name] = node
	}
	return load
}

func (m *monitoring) workloadLoads(over span) []metrics.WorkloadLoad {
	loads := make([]metrics.WorkloadLoad, 0, 2*len(m.store.workloads))
	for _, wl := range m.store.workloads {
		first := len(loads)
		for _, s := range slices.Backward(wl.stays) {
			if s.to <= over.from {
				break
			}
			if seen := s.within(over); seen.length() > 0 {
				loads = wl.appendLoad(loads, first, s, seen, seen.length().Seconds()/over.length().Seconds())
			}
		}
	}
	return sorted(loads)
}

// sorted goes by pointers, since the entries are large.
func sorted(loads []metrics.WorkloadLoad) []metrics.WorkloadLoad {
	order := make([]*metrics.WorkloadLoad, len(loads))
	for i := range loads {
		order[i] = &loads[i]
	}
	slices.SortFunc(order, func(a, b *metrics.WorkloadLoad) int {
		switch {
		case a.Kind != b.Kind:
			return cmp.Compare(a.Kind, b.Kind)
		case a.Namespace != b.Namespace:
			return strings.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Node, b.Node))
	})
	all := make([]metrics.WorkloadLoad, len(loads))
	for i, entry := range order {
		all[i] = *entry
	}
	return all
}

// appendLoad adds the entries for one stay. The workload's own begin at first.
func (wl *workload) appendLoad(loads []metrics.WorkloadLoad, first int, s stay, seen span, share float64) []metrics.WorkloadLoad {
	add := func(entry metrics.WorkloadLoad) {
		i := slices.IndexFunc(loads[first:], func(l metrics.WorkloadLoad) bool { return l.Name == entry.Name && l.Node == entry.Node })
		if i < 0 {
			loads = append(loads, entry)
			return
		}
		same := &loads[first+i]
		same.CPU = (same.CPU*same.Share + entry.CPU*entry.Share) / (same.Share + entry.Share)
		same.Share = min(1, same.Share+entry.Share)
	}
	// A saturated host serves everyone the same part of what they want.
	unserved := max(0, s.host.pressure.mean(seen)-s.host.Throttled)
	wanted := wl.busy.mean(seen)
	entry := metrics.WorkloadLoad{
		Kind: metrics.Pod, Namespace: wl.Namespace, Name: s.pod, Node: s.host.Name,
		CPU: wanted * (1 - unserved), Memory: wl.UsedGiB * gib, Share: share,
	}
	add(entry)
	if wl.vm != nil {
		entry.Kind, entry.Name, entry.DirtyRate, entry.CPUDelay = metrics.VM, s.name, wl.vm.DirtyMiB*mib, wanted*unserved
		add(entry)
	}
	return loads
}
