package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const evictAnnotation = "descheduler.alpha.kubernetes.io/evict"

// unwarranted wants some enabled goal that may touch the workload. For Lifecycle, that goal must also find the pod expired.
func (j *judge) unwarranted(s step) string {
	if s.Goal == move.Drain {
		return ""
	}
	if s.Goal == move.Pending && !j.store.waitsForRoom(s.Room.Namespace, s.Room.Name) {
		return "the VM that it is for does not wait for room"
	}
	var scopes []policy.Scope
	switch p := j.watch.policy; s.Goal {
	case move.Rules:
		scopes = append(scopesOf(p.Goals, s.Goal), j.confinedScopes()...)
	case move.Pending, move.Spread, move.Load, move.Compact:
		scopes = scopesOf(p.Goals, s.Goal)
	case move.Failover:
		if p.Failover != nil {
			scopes = []policy.Scope{p.Failover.Scope}
		}
	case move.Lifecycle:
		scopes = j.lifecycleScopes(s.workload)
	default:
		scopes = plan.ScopesOf(p, s.Goal) // a new goal is taken at its word
	}
	if !slices.ContainsFunc(scopes, func(scope policy.Scope) bool { return j.covers(scope, s.workload) }) {
		return "no enabled goal of that rank may move it"
	}
	return ""
}

func scopesOf(goals policy.Goals, rank move.Goal) (scopes []policy.Scope) {
	add := func(scope policy.Scope, rules, spread bool) {
		if rules && rank == move.Rules || spread && rank == move.Spread {
			scopes = append(scopes, scope)
		}
	}
	for _, g := range goals.Taints {
		add(g.Scope, true, false)
	}
	for _, g := range goals.NodeAffinity {
		add(g.Scope, g.Required, g.Preferred)
	}
	for _, g := range goals.TopologySpread {
		add(g.Scope, g.Hard, g.Soft)
	}
	for _, g := range goals.AntiAffinity {
		add(g.Scope, g.Required, g.Preferred)
	}
	for _, g := range goals.Duplicates {
		add(g.Scope, false, true)
	}
	if goals.Load != nil && rank == move.Load {
		scopes = append(scopes, goals.Load.Scope)
	}
	if goals.Pending != nil && rank == move.Pending {
		scopes = append(scopes, goals.Pending.Scope)
	}
	if goals.Compact != nil && rank == move.Compact {
		scopes = append(scopes, goals.Compact.Scope)
	}
	return scopes
}

// lifecycleScopes goes by age, restarts and failure, and leaves the finer filters to the stories.
func (j *judge) lifecycleScopes(wl *workload) (scopes []policy.Scope) {
	goals, status := j.watch.policy.Goals, wl.pod.Status
	for _, g := range goals.Lifetime {
		if g.MaxAge == nil || j.age(wl) > *g.MaxAge {
			scopes = append(scopes, g.Scope)
		}
	}
	for _, g := range goals.Restarts {
		if restarts(status.ContainerStatuses) >= g.Threshold ||
			g.InitContainers && restarts(status.ContainerStatuses)+restarts(status.InitContainerStatuses) >= g.Threshold {
			scopes = append(scopes, g.Scope)
		}
	}
	for _, g := range goals.FailedPods {
		if status.Phase == corev1.PodFailed && j.age(wl) >= g.MinAge {
			scopes = append(scopes, g.Scope)
		}
	}
	return scopes
}

func restarts(containers []corev1.ContainerStatus) (sum int32) {
	for _, c := range containers {
		sum += c.RestartCount
	}
	return sum
}

func (j *judge) age(wl *workload) time.Duration {
	if wl.vm != nil {
		return j.clock.time().Sub(wl.vmi.CreationTimestamp.Time)
	}
	return j.clock.time().Sub(wl.pod.CreationTimestamp.Time)
}

// covers reports whether a goal of this scope may move the workload.
func (j *judge) covers(scope policy.Scope, wl *workload) bool {
	namespace := merged(j.store.namespace(wl.Namespace).Labels, map[string]string{corev1.LabelMetadataName: wl.Namespace})
	selected := scope.Namespaces.Allows(wl.Namespace) && admits(scope.NamespaceSelector, namespace) && admits(scope.Selector, wl.pod.Labels)
	return selected && (labels.Set(wl.pod.Annotations).Has(evictAnnotation) || !j.protects(scope.Protect, wl))
}

func admits(selector labels.Selector, set labels.Set) bool {
	return selector == nil || selector.Matches(set)
}

func (j *judge) protects(p policy.Protections, wl *workload) bool {
	if !admits(p.Unless, wl.pod.Labels) || p.Priority != nil && wl.Priority >= *p.Priority || j.age(wl) < p.MinAge {
		return true
	}
	spec := wl.replica
	if spec == nil {
		return false
	}
	replicas := count(j.store.workloads, func(other *workload) bool { return other.replica == spec })
	return slices.Contains([]bool{
		p.LocalStorage && spec.LocalStorage,
		p.PVC && len(p.StorageClasses) == 0 && spec.VolumeZone != "",
		p.PreferNoEviction && labels.Set(spec.Annotations).Has(preferNoEviction),
		p.WithoutBudget && spec.MaxUnavailable == nil,
		spec.Owner != NoOwner && !wl.finished() && replicas < p.MinReplicas,
		spec.Owner == DaemonSet && !p.EvictDaemonSetPods,
		spec.Owner == NoOwner && (!p.EvictFailedBarePods || spec.Status.Phase != corev1.PodFailed),
	}, true)
}

// misplaced applies the placement rules that restrict. A split Service may gather on any side that it has.
func (j *judge) misplaced(s step) string {
	rules := j.watch.policy.Placement
	for _, rule := range rules.LabelsPresence {
		if slices.ContainsFunc(rule.Labels, func(key string) bool { return s.to.has(key) != rule.Presence }) {
			return fmt.Sprintf("labelsPresence wants %v to be %t", rule.Labels, rule.Presence)
		}
	}
	for _, key := range rules.ServiceAffinity {
		if !s.Service || labels.Set(s.NodeSelector).Has(key) {
			continue
		}
		peers := slices.DeleteFunc(j.store.settled(), func(at placement) bool {
			return at.pod.owner.Workloads != s.Workloads || at.pod.owner == s.workload && s.vm == nil
		})
		if !slices.ContainsFunc(peers, func(at placement) bool { return !at.host.has(key) || at.host.shares(key, s.to) }) && len(peers) > 0 {
			return "serviceAffinity wants its Service's value of " + key
		}
	}
	return ""
}
