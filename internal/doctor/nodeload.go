package doctor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const nodeSeries = "node_cpu_seconds_total and node_memory_MemAvailable_bytes"

// loadSource is what the policy finds hot nodes by. It is empty if it needs no measurement.
func (e *exam) loadSource() policy.LoadSource {
	if load := e.Policy.Goals.Load; load != nil && load.Source != policy.Requests {
		return load.Source
	}
	return ""
}

// costOfNoLoad is a warning where only the ceilings use load, since requests then stand in.
func (e *exam) costOfNoLoad() Status {
	if e.loadSource() == "" {
		return Warning
	}
	return Failed
}

func checkNodeLoad(e *exam) Findings {
	const nameOne = "give --prometheus-url, or set PROMETHEUS_URL"
	switch {
	case e.LoadErr != nil:
		return Findings{explained(e.costOfNoLoad(), e.LoadErr.Error(), "check the load source's address, credentials and health")}
	case e.snapshot.Measured():
		return e.matchNodes()
	case e.loadSource() == "":
		return Findings{fine("the policy needs no measured load; requests stand in for it")}
	case e.Server == nil:
		return Findings{skipped("the snapshot holds no load", nameOne)}
	}
	return Findings{failure("the policy cools hot nodes, and there is no load source", nameOne)}
}

func (e *exam) matchNodes() (found Findings) {
	unknown, known := map[string][]string{}, 0
	for _, n := range e.nodes {
		if e.snapshot.LoadOn(n).Known() {
			known++
		} else {
			unknown[e.snapshot.LoadOn(n).Unknown] = append(unknown[e.snapshot.LoadOn(n).Unknown], n.Name)
		}
	}
	series, status := nodeSeries, Warning
	if e.loadSource() == policy.MetricsServer {
		series = "metrics-server's readings"
	}
	if known < 2 {
		status = e.costOfNoLoad()
	} else {
		found = append(found, fine("%s match %d of %d nodes", series, known, len(e.nodes)))
	}
	for _, why := range slices.Sorted(maps.Keys(unknown)) {
		message := fmt.Sprintf("no load move leaves or goes to %s (%s)", count(len(unknown[why]), "node"), why)
		found = append(found, Finding{Status: status, Message: message, Objects: unknown[why], Fix: e.fixOfUnknown()})
	}
	found = append(found, e.shortHistory()...)
	for _, text := range e.Input.Readings.Short.Warnings {
		found = append(found, warning(text, "check the load source's health and its limits on queries"))
	}
	return found.or(skipped("there are too few nodes to compare", "mend what the cluster check says"))
}

func (e *exam) shortHistory() Findings {
	var nodes []string
	for _, n := range e.measuredNodes() {
		if e.snapshot.LoadOn(n).LacksHistory {
			nodes = append(nodes, n.Name)
		}
	}
	if len(nodes) == 0 || e.loadSource() != policy.Prometheus {
		return nil
	}
	return Findings{warning(
		fmt.Sprintf("most of the last %s is missing for %s, so a spike cannot be told from lasting load, and only a saturated one counts as hot",
			model.Duration(e.Policy.Windows.Long), count(len(nodes), "node")),
		"wait for the history to fill; if Prometheus loses it in a restart, give it storage, or read its replicas through Thanos").about(nodes)}
}

func (e *exam) fixOfUnknown() string {
	const scrape = "scrape " + nodeSeries + " there for some minutes, with the node's name, hostname or address in a node, nodename or instance label"
	switch {
	case e.loadSource() == policy.MetricsServer:
		return "check that 'kubectl top nodes' shows them"
	case e.loadSource() == policy.Prometheus && e.Policy.Goals.Load.Query != "":
		return scrape + "; make the policy's query return one value from 0 to 1 for each node, with the node's name in its node or instance label"
	}
	return scrape
}
