package telemetry

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
)

// mostSubjects bounds the hosted clusters, and the pools, that get series. Those in most need come first.
const mostSubjects = 1000

var (
	hostLossShare = planGauge("host_loss_share", "The share of a hosted cluster's workers, or etcd members, that goes with the host it can least afford to lose.", "hosted_cluster", "part")
	hostLossFatal = planGauge("host_loss_fatal", "1 if one host's loss would take a hosted cluster's last worker, or its etcd's quorum.", "hosted_cluster")
	poolHeadroom  = planGauge("pool_headroom_vms", "Further VMs of a node pool that fit if no other grows.", "hosted_cluster", "pool", "bound")
	shortfall     = planGauge("autoscaler_shortfall_vms", "VMs that a hosted cluster's autoscaler is allowed, and that do not fit by requests.", "hosted_cluster", "growing")
)

// Assessed notes the latest exposure and headroom. They are shown for as long as a plan is.
func (t *Telemetry) Assessed(r *capacity.Report) { t.capacity.Store(r) }

func (g gauges) capacity(r *capacity.Report) {
	if r == nil {
		return
	}
	safety := func(c capacity.HostedCluster) float64 { return oneIf(c.WorstHost == nil || !c.WorstHost.Down) }
	for _, c := range neediest(r.Clusters, safety) {
		if e := c.WorstHost; e != nil {
			g.set(hostLossFatal, oneIf(e.Down), c.Name)
			g.set(hostLossShare, e.Workers.Fraction(), c.Name, "workers")
			g.set(hostLossShare, e.Etcd.Fraction(), c.Name, "etcd")
		}
		if a := c.Autoscaler; a != nil {
			g.set(shortfall, float64(a.Allowed-a.Alone.ByRequests), c.Name, "alone")
			g.set(shortfall, float64(a.Allowed-a.Together.ByRequests), c.Name, "together")
		}
	}
	sized := slices.DeleteFunc(slices.Clone(r.Pools), func(p capacity.Pool) bool { return p.More == nil })
	// A series sent twice would fail the whole scrape.
	seen := map[[2]string]bool{}
	for _, p := range neediest(sized, func(p capacity.Pool) float64 { return float64(p.More.ByRequests) }) {
		if key := [2]string{p.Cluster, p.Name}; !seen[key] {
			seen[key] = true
			g.set(poolHeadroom, float64(p.More.ByRequests), p.Cluster, p.Name, "requests")
			g.set(poolHeadroom, float64(p.More.UnderCeilings), p.Cluster, p.Name, "ceilings")
		}
	}
}

func neediest[T any](all []T, ease func(T) float64) []T {
	sorted := slices.SortedStableFunc(slices.Values(all), func(x, y T) int { return cmp.Compare(ease(x), ease(y)) })
	return sorted[:min(len(sorted), mostSubjects)]
}
