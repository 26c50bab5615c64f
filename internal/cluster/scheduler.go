package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Scheduler is one profile of the scheduler.
type Scheduler struct {
	policy.SchedulerProfile
	// FitWeight and BalanceWeight are those of the plugins NodeResourcesFit and NodeResourcesBalancedAllocation.
	FitWeight, BalanceWeight float64
	// ScoresChangeOfBalance is set from Kubernetes 1.36 on. Before, the balance itself was scored.
	ScoresChangeOfBalance bool
}

// Predictable reports whether we know how the scheduler chooses among the nodes that fit.
func (s *Scheduler) Predictable() bool { return s.Scoring != policy.CustomScoring }

var scoresChangeOfBalance = version.MajorMinor(1, 36)

// openShiftScheduler returns the one object that OpenShift reads, or an empty one.
func openShiftScheduler(o *object.Lists) *object.OpenShiftScheduler {
	if i := slices.IndexFunc(o.Schedulers, func(s *object.OpenShiftScheduler) bool { return s.Name == "cluster" }); i >= 0 {
		return o.Schedulers[i]
	}
	return &object.OpenShiftScheduler{}
}

// schedulerIndex holds the profiles by name.
type schedulerIndex map[string]*Scheduler

// indexSchedulers lays the policy's profiles over the cluster's default one.
func indexSchedulers(in *Input, nodes []*Node) schedulerIndex {
	stock := Scheduler{FitWeight: 1, BalanceWeight: 1, ScoresChangeOfBalance: anyKubeletFrom(nodes, scoresChangeOfBalance)}
	standard := stock
	standard.Name = corev1.DefaultSchedulerName
	switch openShiftScheduler(&in.Objects).Spec.Profile {
	case "", "LowNodeUtilization":
	case "HighNodeUtilization":
		standard.Scoring, standard.FitWeight, standard.BalanceWeight = policy.MostAllocated, 5, 0
	default:
		standard.Scoring = policy.CustomScoring
	}
	index := schedulerIndex{standard.Name: &standard}
	for _, profile := range in.Schedulers {
		configured := stock
		configured.SchedulerProfile = profile
		index[cmp.Or(profile.Name, corev1.DefaultSchedulerName)] = &configured
	}
	return index
}

// anyKubeletFrom stands in for the scheduler's version, which no object shows and no kubelet may pass.
func anyKubeletFrom(nodes []*Node, least *version.Version) bool {
	var last string
	for _, n := range nodes {
		if text := n.Object.Status.NodeInfo.KubeletVersion; text != last {
			if v, err := version.ParseGeneric(text); err == nil && v.AtLeast(least) {
				return true
			}
			last = text
		}
	}
	return false
}

// of returns the pod's scheduler. One that nobody has described cannot be predicted.
func (index schedulerIndex) of(pod *object.Pod) *Scheduler {
	name := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	if index[name] == nil {
		index[name] = &Scheduler{SchedulerProfile: policy.SchedulerProfile{Name: name, Scoring: policy.CustomScoring}, FitWeight: 1}
	}
	return index[name]
}
