package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

var planDescs []*prometheus.Desc

func planGauge(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(prefix+name, help, labels, nil)
	planDescs = append(planDescs, desc)
	return desc
}

var (
	plannedMoves  = planGauge("planned_moves", "Moves in the last plan.", "goal")
	blockedWork   = planGauge("blocked", "Workloads and nodes whose problem the last plan leaves unfixed.", "goal", "reason")
	violations    = planGauge("spread_violations", "Spread constraints, affinities and sets of replicas that are not as they should be.", "goal")
	nodeLoad      = planGauge("node_load", "A node's score under the utilisation profile, from 0 to 1.", "node", "group")
	nodeClass     = planGauge("node_class", "1 for the class that a node is in.", "node", "group", "class")
	nodeThreshold = planGauge("node_threshold", "The low and high thresholds of a host group.", "group", "bound")
	loadAge       = planGauge("load_age_seconds", "Age of the oldest node reading behind the last plan. Absent where no load was read.")
	paused        = planGauge("paused", "1 while failing hosts or migrations hold moves back.", "reason")
	wantedCPU     = planGauge("vm_cpu_wanted_cores", "Cores that all VMs used or waited for, over the short window. Absent where no VM's load was read.")
	unservedCPU   = planGauge("vm_cpu_unserved_cores", "Cores that all VMs waited for, by their vCPU delay. Absent where no VM's load was read.")
	failoverRoom  = planGauge("failover_has_room", "1 if every VM that is not pinned could restart after any failure that the policy's failover names. Absent without failover.")
	failoverVMs   = planGauge("failover_unprotected_vms", "VMs that would lack room after the worst such failure, and VMs that are pinned to their host or domain.", "cause")
	planWarnings  = planGauge("warnings", "Warnings in the last plan.")
)

// planCollector reads the last plan at each scrape, so that a node's series end when the node does.
type planCollector struct{ telemetry *Telemetry }

func (planCollector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range planDescs {
		descs <- desc
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value float64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (c planCollector) Collect(metrics chan<- prometheus.Metric) {
	p := c.telemetry.Latest()
	if p == nil {
		return
	}
	g := gauges(metrics)
	g.work(p)
	g.nodes(p.Nodes)
	g.capacity(c.telemetry.capacity.Load())
	g.set(planWarnings, float64(len(p.Warnings)))
	if demand := p.Vitals.VMDemand; demand != nil {
		g.set(wantedCPU, demand.Served+demand.Unserved)
		g.set(unservedCPU, demand.Unserved)
	}
	if f := p.Vitals.Failover; f != nil {
		g.set(failoverRoom, oneIf(f.HasRoom))
		g.set(failoverVMs, float64(f.StrandedVMs), "room")
		g.set(failoverVMs, float64(f.PinnedVMs), "pinned")
	}
	if sampled := p.Vitals.LoadSampled; !sampled.IsZero() {
		g.set(loadAge, time.Since(sampled).Seconds())
	}
	for _, reason := range []move.Reason{move.HostsFailing, move.MigrationsFailing} {
		g.set(paused, oneIf(p.Vitals.Paused == reason), string(reason))
	}
}

func (g gauges) work(p *plan.Plan) {
	planned, blocked := map[move.Goal]float64{}, map[[2]string]float64{}
	for _, m := range p.Moves {
		planned[m.Goal]++
	}
	for _, b := range p.Blocked {
		blocked[[2]string{string(b.Goal), string(b.Reason)}]++
	}
	for _, name := range plan.Goals() {
		g.set(plannedMoves, planned[name], string(name))
	}
	for labels, count := range blocked {
		g.set(blockedWork, count, labels[:]...)
	}
	for name, count := range p.Vitals.Violations {
		g.set(violations, float64(count), string(name))
	}
}

func (g gauges) nodes(nodes []plan.Node) {
	banded := map[string]bool{}
	for _, n := range nodes {
		g.set(nodeClass, 1, n.Name, n.Group, string(n.Class))
		if n.Thresholds == nil {
			continue // its load is unknown
		}
		g.set(nodeLoad, n.LoadBefore, n.Name, n.Group)
		if !banded[n.Group] {
			banded[n.Group] = true
			g.set(nodeThreshold, n.Thresholds.Low, n.Group, "low")
			g.set(nodeThreshold, n.Thresholds.High, n.Group, "high")
		}
	}
}
