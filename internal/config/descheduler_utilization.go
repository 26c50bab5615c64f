package config

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// metricResource is the one key of the thresholds for a Prometheus query.
const metricResource corev1.ResourceName = "MetricResource"

type percentages map[corev1.ResourceName]float64

// utilizationArgs are the arguments that the two utilisation plugins share.
type utilizationArgs struct {
	metav1.TypeMeta `json:",inline"`
	Thresholds      percentages    `json:"thresholds"`
	NumberOfNodes   int32          `json:"numberOfNodes"`
	Namespaces      includeExclude `json:"evictableNamespaces"`
}

type metricsUtilization struct {
	Source        string `json:"source"`
	MetricsServer bool   `json:"metricsServer"`
	Prometheus    *struct {
		Query string `json:"query"`
	} `json:"prometheus"`
}

func (r pluginReader) utilizationScope(args utilizationArgs) policy.Scope {
	scope := r.evictor
	scope.Namespaces = r.namespaces(r.field+".evictableNamespaces", args.Namespaces)
	return scope
}

func (r pluginReader) readLowUtilization() {
	var args struct {
		utilizationArgs `json:",inline"`
		Targets         percentages        `json:"targetThresholds"`
		Deviation       bool               `json:"useDeviationThresholds"`
		Metrics         metricsUtilization `json:"metricsUtilization"`
		EvictionLimits  struct {
			Node *int32 `json:"node"`
		} `json:"evictionLimits"`
	}
	if !r.decodePart(r.field, r.args, &args) {
		return
	}
	at := r.field + "."
	load := &policy.Load{
		Scope:             r.utilizationScope(args.utilizationArgs),
		MoreCoolNodesThan: *r.optionalCount(at+"numberOfNodes", &args.NumberOfNodes),
		PerNode:           r.optionalCount(at+"evictionLimits.node", args.EvictionLimits.Node),
		MinGain:           policy.DefaultMinGain,
	}
	r.readLoadSource(at+"metricsUtilization", args.Metrics, load)
	low, high := r.shares(at+"thresholds", args.Thresholds, load.Source), r.shares(at+"targetThresholds", args.Targets, load.Source)
	names := slices.Sorted(maps.Keys(low))
	if len(low) > 0 && len(high) > 0 && !slices.Equal(names, slices.Sorted(maps.Keys(high))) {
		r.refuse(at+"targetThresholds", "want the same resources as thresholds, %v", names)
	}
	rules := map[corev1.ResourceName]threshold.Rule{}
	for _, name := range names {
		if target, ok := high[name]; ok && !args.Deviation && low[name] > target {
			r.refuse(at+"thresholds."+string(name), "%v is above its targetThresholds, %v", args.Thresholds[name], args.Targets[name])
		}
		rules[name] = threshold.Rule{Low: low[name], High: high[name], Deviation: args.Deviation}
	}
	if load.Source == policy.Prometheus {
		load.Thresholds = rules[metricResource]
	} else {
		load.Resources = rules
	}
	if r.goals.Load != nil {
		r.warn(r.field, "has no effect; only the first profile with LowNodeUtilization balances load")
		return
	}
	r.goals.Load = load
}

func (r pluginReader) readLoadSource(field string, metrics metricsUtilization, load *policy.Load) {
	switch {
	case metrics.Source != "":
		load.Source = choose(r.findings, field+".source", metrics.Source, metricsSources)
	case metrics.MetricsServer:
		load.Source = policy.MetricsServer
	default:
		load.Source = policy.Requests
	}
	switch {
	case load.Source == "":
	case load.Source != policy.Prometheus:
		if metrics.Prometheus != nil {
			r.refuse(field+".prometheus", "needs source: Prometheus beside it")
		}
	case metrics.MetricsServer:
		r.refuse(field+".metricsServer", "conflicts with source: Prometheus; keep one")
	case metrics.Prometheus == nil || strings.TrimSpace(metrics.Prometheus.Query) == "":
		r.refuse(field+".prometheus.query", "is required with source: Prometheus")
	default:
		load.Profile, load.Query = profileOfQuery(metrics.Prometheus.Query)
	}
}

// shares turns percentages into fractions of 1.
func (r pluginReader) shares(field string, given percentages, source policy.LoadSource) map[corev1.ResourceName]float64 {
	if len(given) == 0 {
		r.refuse(field, "name at least one resource, with a percentage")
	}
	shares := map[corev1.ResourceName]float64{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		entry := field + "." + string(name)
		r.checkResource(entry, name, source)
		if given[name] < 0 || given[name] > 100 {
			r.refuse(entry, "want a percentage from 0 to 100, got %v", given[name])
		}
		shares[name] = given[name] / 100
	}
	return shares
}

func (r pluginReader) checkResource(field string, name corev1.ResourceName, source policy.LoadSource) {
	valid := map[string]bool{"cpu": true, "memory": true, "pods": true}
	switch source {
	case policy.Prometheus:
		valid = map[string]bool{string(metricResource): true}
	case policy.MetricsServer:
	case policy.Requests:
		if strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			return
		}
		valid[string(corev1.ResourceEphemeralStorage)] = true
	default:
		return // the source itself was refused
	}
	choose(r.findings, field, string(name), valid)
}

func (r pluginReader) readHighUtilization() {
	var args struct {
		utilizationArgs `json:",inline"`
		Modes           []string `json:"evictionModes"`
	}
	if !r.decodePart(r.field, r.args, &args) {
		return
	}
	r.checkWords(r.field+".evictionModes", args.Modes, "OnlyThresholdingResources")
	compact := &policy.Compact{
		Scope:                  r.utilizationScope(args.utilizationArgs),
		Below:                  r.shares(r.field+".thresholds", args.Thresholds, policy.Requests),
		MoreUnderusedNodesThan: *r.optionalCount(r.field+".numberOfNodes", &args.NumberOfNodes),
		OnlyRequesting:         len(args.Modes) > 0,
	}
	if r.goals.Compact != nil {
		r.warn(r.field, "has no effect; only the first profile with HighNodeUtilization counts")
		return
	}
	r.goals.Compact = compact
}
