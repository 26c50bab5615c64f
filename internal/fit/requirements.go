package fit

import (
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Objections are what stands between a set of requirements and a node, whatever else runs there.
type Objections uint8

// UnlikeCPU is ours alone, and no filter of the scheduler.
// Avoided is someone else's PreferNoSchedule taint, or the mark of a node being emptied.
const (
	WrongLabels Objections = 1 << iota
	WrongVolumes
	Tainted
	Cordoned
	Avoided
	UnlikeCPU
	judged
)

// Any reports whether one of the given objections is among these.
func (o Objections) Any(of Objections) bool { return o&of != 0 }

// matcher answers for one set of requirements, and remembers.
type matcher struct {
	*cluster.Requirements
	required   nodeaffinity.RequiredNodeAffinity
	preferred  *nodeaffinity.PreferredSchedulingTerms
	objections []Objections
}

func (c *Checker) matcher(required *cluster.Requirements) *matcher {
	if m := c.matchers[required.Index]; m != nil {
		return m
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: required.Selector, Affinity: &corev1.Affinity{NodeAffinity: required.Affinity}}}
	m := &matcher{Requirements: required, required: nodeaffinity.GetRequiredNodeAffinity(pod), objections: make([]Objections, len(c.ledger.Nodes))}
	if required.Affinity != nil && len(required.Affinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		// Terms that cannot be read prefer nothing.
		m.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(required.Affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	c.matchers[required.Index] = m
	return m
}

// Objections returns all the objections of the requirements to the node.
func (c *Checker) Objections(required *cluster.Requirements, n *cluster.Node) Objections {
	m := c.matcher(required)
	if m.objections[n.Index] == 0 {
		m.objections[n.Index] = m.judge(n.Object) | judged
		if c.likeCPU(required, n).Refused() {
			m.objections[n.Index] |= UnlikeCPU
		}
	}
	return m.objections[n.Index] &^ judged
}

func (m *matcher) judge(node *corev1.Node) Objections {
	var o Objections
	note := func(objection Objections, holds bool) {
		if holds {
			o |= objection
		}
	}
	matches, _ := m.required.Match(node) // terms that cannot be read match nothing
	note(WrongLabels, !matches || m.forbiddenLabel(node) != "")
	note(WrongVolumes, unreachableVolume(m.Volumes, node) != "")
	note(Tainted, Untolerated(m.Requirements, node, barring) != nil)
	note(Cordoned, node.Spec.Unschedulable && !tolerates(m.Requirements, &cordon))
	note(Avoided, Untolerated(m.Requirements, node, discouraging) != nil)
	return o
}

// Suits says whether the node meets the requirements, as the scheduler judges them.
func (c *Checker) Suits(required *cluster.Requirements, n *cluster.Node) move.Refusal {
	switch o := c.Objections(required, n); {
	case o.Any(Cordoned):
		return move.Refuse(move.NodeUnavailable, "%s is cordoned", n.Name)
	case o.Any(WrongLabels):
		return c.matcher(required).labelMismatch(n)
	case o.Any(Tainted):
		return move.Refuse(move.UntoleratedTaint, "%s has the taint %s", n.Name, Untolerated(required, n.Object, barring).ToString())
	case o.Any(WrongVolumes):
		return move.Refuse(move.VolumeUnreachable, "%s cannot reach the volume %s", n.Name, unreachableVolume(required.Volumes, n.Object))
	}
	return move.Refusal{}
}

// MeetsOwnSelector reports whether the node meets the selector and required node affinity
// that the workload's author wrote, as opposed to what KubeVirt or admission will add to its next pod.
func (c *Checker) MeetsOwnSelector(w *cluster.Workload, n *cluster.Node) bool {
	if !c.Objections(w.Requirements, n).Any(WrongLabels) {
		return true
	}
	own := corev1.PodSpec{NodeSelector: w.Pod.Spec.NodeSelector, Affinity: w.Pod.Spec.Affinity}
	if w.VM != nil {
		own.NodeSelector, own.Affinity = w.VM.Instance.Spec.NodeSelector, w.VM.Instance.Spec.Affinity
	}
	met, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: own}).Match(n.Object)
	return met
}

// Preference sums the weights of the preferred node affinity terms that the node meets.
func (c *Checker) Preference(required *cluster.Requirements, n *cluster.Node) int {
	if m := c.matcher(required); m.preferred != nil {
		return int(m.preferred.Score(n.Object))
	}
	return 0
}

func (m *matcher) labelMismatch(n *cluster.Node) move.Refusal {
	if key := lackedLabel(m.Selector, n); key != "" {
		return move.Refuse(labelReason(key), "%s lacks the label %s=%s", n.Name, key, m.Selector[key])
	}
	if key := m.forbiddenLabel(n.Object); key != "" {
		return move.Refuse(move.CPUMismatch, "%s has the label %s", n.Name, key)
	}
	return move.Refuse(move.NodeSelectorMismatch, "%s does not meet its required node affinity", n.Name)
}

// lackedLabel returns the first of the wanted labels that the node does not have, or "".
func lackedLabel(wanted map[string]string, n *cluster.Node) (first string) {
	for key, value := range wanted {
		if got, ok := n.Object.Labels[key]; (!ok || got != value) && (first == "" || key < first) {
			first = key
		}
	}
	return first
}

func (m *matcher) forbiddenLabel(node *corev1.Node) string {
	for _, key := range m.Forbidden {
		if _, ok := node.Labels[key]; ok {
			return key
		}
	}
	return ""
}

func labelReason(key string) move.Reason {
	for _, prefix := range []string{virtv1.CPUModelLabel, virtv1.SupportedHostModelMigrationCPU, virtv1.CPUFeatureLabel, virtv1.CPUModelVendorLabel} {
		if strings.HasPrefix(key, prefix) {
			return move.CPUMismatch
		}
	}
	return move.NodeSelectorMismatch
}

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func barring(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }

func discouraging(t *corev1.Taint) bool { return !barring(t) && !ShowsLoad(t) }

// ShowsLoad reports whether the taint is one of the two that classify a node's load.
func ShowsLoad(t *corev1.Taint) bool {
	key := wellknown.SoftTaint(t.Key)
	return t.Effect == corev1.TaintEffectPreferNoSchedule && (key == wellknown.Appropriate || key == wellknown.Overutilized)
}

// Untolerated returns the node's first taint that counts and that the requirements do not tolerate, or nil.
func Untolerated(required *cluster.Requirements, node *corev1.Node, counts func(*corev1.Taint) bool) *corev1.Taint {
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; counts(taint) && !tolerates(required, taint) {
			return taint
		}
	}
	return nil
}

func tolerates(required *cluster.Requirements, taint *corev1.Taint) bool {
	// A toleration that compares numbers exists only where the cluster honours it.
	const comparisons = true
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), required.Tolerations, taint, comparisons)
}
