package fit_test

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// reference is fit without its optimisations. It works out each answer afresh from the API objects
// and the measured use, and must never read Requirements, Ties, Terms or a ledger.
//
// It leaves out volumes, CPU models, quotas, preemption, nominated pods, migrations that the snapshot
// shows, nodes that are unready, held, avoided, unpinnable or being emptied, and the policy's placement rules.
type reference struct {
	snapshot *usage.Cluster
	ceilings policy.Ceilings
	// homes holds where each workload will run. One that is terminating has none.
	assumed map[*cluster.Workload]*cluster.Node
	// leaving holds where a pod still takes room: it is terminating, or its move is under way.
	leaving map[*cluster.Workload]*cluster.Node
}

func newReference(s *usage.Cluster, ceilings policy.Ceilings) reference {
	r := reference{s, ceilings, map[*cluster.Workload]*cluster.Node{}, map[*cluster.Workload]*cluster.Node{}}
	for _, w := range s.Workloads {
		if w.Pod.DeletionTimestamp != nil {
			r.leaving[w] = w.Node
		} else {
			r.assumed[w] = w.Node
		}
	}
	return r
}

func (r reference) clone() reference {
	r.assumed, r.leaving = maps.Clone(r.assumed), maps.Clone(r.leaving)
	return r
}

func (r reference) move(w *cluster.Workload, to *cluster.Node) { r.assumed[w] = to }

func (r reference) launch(w *cluster.Workload, to *cluster.Node) {
	r.leaving[w], r.assumed[w] = r.assumed[w], to
}

func (r reference) land() {
	maps.DeleteFunc(r.leaving, func(w *cluster.Workload, _ *cluster.Node) bool { return r.assumed[w] != nil })
}

// obstacle is a rule that keeps a pod off a node, and the reason that fit should give for it.
type obstacle struct {
	rule   string
	reason move.Reason
}

var (
	ownNode            = obstacle{"a VM's own node", move.PodAntiAffinity}
	cordonedToPod      = obstacle{"untolerated cordon", move.NodeUnavailable}
	cordonedToUs       = obstacle{"tolerated cordon", move.NodeUnavailable}
	wrongSelector      = obstacle{"node selector", move.NodeSelectorMismatch}
	wrongNodeAffinity  = obstacle{"node affinity", move.NodeSelectorMismatch}
	untoleratedTaint   = obstacle{"taint", move.UntoleratedTaint}
	tooLittleFree      = obstacle{"requests", move.InsufficientResources}
	noPodSlot          = obstacle{"pod slots", move.InsufficientResources}
	portTaken          = obstacle{"host port", move.HostPortTaken}
	noCompany          = obstacle{"pod affinity", move.PodAffinity}
	shunsOther         = obstacle{"own anti-affinity", move.PodAntiAffinity}
	shunnedByOther     = obstacle{"another's anti-affinity", move.PodAntiAffinity}
	skewedOnArrival    = obstacle{"skew on arrival", move.TopologySkew}
	skewedOnceSettled  = obstacle{"skew once settled", move.TopologySkew}
	aboveMemoryCeiling = obstacle{"memory ceiling", move.AboveCeiling}
	aboveCPUCeiling    = obstacle{"CPU ceiling", move.AboveCeiling}
)

// verdict lists every obstacle, so that fit may test its rules in any order.
type verdict []obstacle

func (v verdict) without(waived ...obstacle) verdict {
	return slices.DeleteFunc(slices.Clone(v), func(o obstacle) bool { return slices.Contains(waived, o) })
}

func (v verdict) forScheduler() verdict {
	return v.without(cordonedToUs, aboveMemoryCeiling, aboveCPUCeiling)
}

func (v verdict) at(urgency move.Urgency) verdict {
	if urgency == move.Urgent {
		return v.without(aboveCPUCeiling)
	}
	return v
}

func (v verdict) agreesWith(got move.Refusal) bool {
	if !got.Refused() {
		return len(v) == 0
	}
	return slices.ContainsFunc(v, func(o obstacle) bool { return o.reason == got.Reason })
}

// placed is a workload's pod on a node.
type placed struct {
	*cluster.Workload
	on      *cluster.Node
	leaving bool
}

// around returns the pods that the workload's next one will find. An evicted pod is gone by then, but a VM's source pod is not.
func (r reference) around(w *cluster.Workload) []placed {
	pods := make([]placed, 0, len(r.assumed)+len(r.leaving))
	for _, other := range r.snapshot.Workloads {
		if current := r.assumed[other]; current != nil && (other != w || w.VM != nil) {
			pods = append(pods, placed{other, current, false})
		}
		if n := r.leaving[other]; n != nil {
			pods = append(pods, placed{other, n, true})
		}
	}
	return pods
}

// judge returns all that keeps the workload's next pod off the node.
func (r reference) judge(w *cluster.Workload, n *cluster.Node) verdict {
	var v verdict
	note := func(o obstacle, holds bool) {
		if holds {
			v = append(v, o)
		}
	}
	next, node, others := placed{Workload: w, on: n}, n.Object, r.around(w)
	var here []placed
	for _, p := range others {
		if p.on == n {
			here = append(here, p)
		}
	}
	toleratesCordon := tolerates(w.Pod, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})

	note(ownNode, w.VM != nil && n == r.assumed[w])
	note(cordonedToPod, node.Spec.Unschedulable && !toleratesCordon)
	note(cordonedToUs, node.Spec.Unschedulable && toleratesCordon)
	note(wrongSelector, !hasLabels(node.Labels, w.Pod.Spec.NodeSelector))
	note(wrongNodeAffinity, !meetsNodeAffinity(w.Pod, node))
	note(untoleratedTaint, !toleratesAll(w.Pod, node))
	note(tooLittleFree, !requestsFit(w.NextPod(), node, here))
	note(noPodSlot, int64(len(here)) >= node.Status.Allocatable.Pods().Value())
	note(portTaken, slices.ContainsFunc(here, func(p placed) bool { return portsClash(w.Pod, p.Pod) }))
	note(noCompany, !findsCompany(next, others))
	note(shunsOther, slices.ContainsFunc(others, func(p placed) bool { return shuns(next, p) }))
	note(shunnedByOther, slices.ContainsFunc(others, func(p placed) bool { return shuns(p, next) }))
	note(skewedOnArrival, r.skewedOnArrival(next, others))
	note(skewedOnceSettled, r.skewedOnceSettled(next, others))
	if w.VM != nil || n != r.assumed[w] { // a replacement on the same node adds no use
		const rounding = 1e-9
		for window := range usage.Windows {
			share := r.useWith(next, here, window).Over(n.Capacity)
			note(aboveMemoryCeiling, share.Memory > r.ceilings.Memory+rounding)
			note(aboveCPUCeiling, share.CPU > r.ceilings.CPU+rounding)
		}
	}
	return v
}

// meetsNodeAffinity knows only the operator In.
func meetsNodeAffinity(p *object.Pod, node *corev1.Node) bool {
	if p.Spec.Affinity == nil || p.Spec.Affinity.NodeAffinity == nil {
		return true
	}
	required := p.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return !slices.Contains(e.Values, node.Labels[e.Key])
		})
	})
}

func tolerates(p *object.Pod, taint corev1.Taint) bool {
	return slices.ContainsFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
}

func toleratesAll(p *object.Pod, node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return !tolerates(p, taint) })
}

// podThere tells a VM's source pod from its target, which may ask for more.
func (p placed) podThere() *object.Pod {
	if p.on == p.Node {
		return p.Pod
	}
	return p.NextPod()
}

func requestsOf(p *object.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(p.Object(), resourcehelper.PodResourcesOptions{})
}

func requestsFit(p *object.Pod, node *corev1.Node, here []placed) bool {
	sums := requestsOf(p)
	for _, other := range here {
		for name, quantity := range requestsOf(other.podThere()) {
			if sum, asked := sums[name]; asked {
				sum.Add(quantity)
				sums[name] = sum
			}
		}
	}
	for name, sum := range sums {
		if sum.Cmp(*node.Status.Allocatable.Name(name, resource.DecimalSI)) > 0 {
			return false
		}
	}
	return true
}

func portsClash(a, b *object.Pod) bool {
	for _, x := range a.Spec.Containers[0].Ports {
		for _, y := range b.Spec.Containers[0].Ports {
			if x.HostPort == y.HostPort && x.Protocol == y.Protocol && (x.HostIP == y.HostIP || x.HostIP == "" || y.HostIP == "") {
				return true
			}
		}
	}
	return false
}

// useWith is the node's use with the next pod on it.
func (r reference) useWith(next placed, here []placed, window usage.Window) cluster.Use {
	n := next.on
	var use cluster.Use
	if r.snapshot.LoadOn(n).Known() {
		// Start from what no workload explains.
		use = r.snapshot.LoadOn(n).Mean[window].Use
		for _, w := range r.snapshot.Workloads {
			if w.Node == n {
				use = use.Minus(r.snapshot.LoadOf(w).Use[window])
			}
		}
	}
	for _, p := range append(slices.Clone(here), next) {
		own := r.snapshot.LoadOf(p.Workload).Use[window]
		if !r.snapshot.LoadOn(n).Known() {
			requests := requestsOf(p.NextPod())
			own = cluster.Use{CPU: max(own.CPU, requests.Cpu().AsApproximateFloat64()), Memory: max(own.Memory, requests.Memory().AsApproximateFloat64())}
		}
		use = use.Plus(own)
	}
	return use
}
