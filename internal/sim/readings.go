package sim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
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
func (w *World) Readings(_ context.Context, _ []*corev1.Node, p policy.Policy) (cluster.Readings, error) {
	scored := p.Goals.Load != nil && p.Goals.Load.Profile == threshold.Query
	return cluster.Readings{Short: w.load(p.Windows.Short, scored), Long: w.load(p.Windows.Long, scored)}, nil
}

func (w *World) load(window time.Duration, scored bool) *metrics.Load {
	end := w.now - w.metrics.Lag.Duration
	over := span{end - window, end}
	load := &metrics.Load{Window: window, Nodes: make(map[string]metrics.NodeLoad, len(w.hosts)), Unknown: map[string]string{}}
	for _, h := range w.hosts {
		if h.Fault != "" {
			load.Unknown[h.Name] = faultDetails[h.Fault]
			continue
		}
		node := metrics.NodeLoad{CPU: h.cpu.mean(over), Memory: h.memory.mean(over), Sampled: epoch.Add(end)}
		if !w.metrics.NoPressure {
			node.Pressure = &metrics.Pressure{CPU: h.pressure.mean(over)}
		}
		if scored {
			node.Score = new(node.CPU)
		}
		load.Nodes[h.Name] = node
	}
	if !w.metrics.NoWorkloads {
		load.Workloads = w.workloadLoads(over)
	}
	return load
}

func (w *World) workloadLoads(over span) []metrics.WorkloadLoad {
	loads := make([]metrics.WorkloadLoad, 0, 2*len(w.workloads))
	for _, wl := range w.workloads {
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
	slices.SortFunc(loads, func(a, b metrics.WorkloadLoad) int {
		return cmp.Or(strings.Compare(string(a.Kind), string(b.Kind)), strings.Compare(a.Namespace, b.Namespace),
			strings.Compare(a.Name, b.Name), strings.Compare(a.Node, b.Node))
	})
	return loads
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
