package saved

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// wording decides what becomes of each string that someone chose.
type wording interface {
	name(string) string
	// key and value are those of a label or a taint.
	key(string) string
	value(key, value string) string
	// number is a value that is compared by size.
	number(key, value string) string
	// text is prose, in which names cannot be told from other words.
	text(string) string
}

type verbatim struct{}

func (verbatim) name(name string) string       { return name }
func (verbatim) key(key string) string         { return key }
func (verbatim) value(_, value string) string  { return value }
func (verbatim) number(_, value string) string { return value }
func (verbatim) text(text string) string       { return text }

// copier copies what all kinds have in common: metadata, labels and selectors. It and the copiers
// built on it keep only the fields that the planner reads. What holds no name is shared with the original.
type copier struct{ wording }

func each[T, U any](list []T, convert func(T) U) []U {
	if list == nil {
		return nil
	}
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func optional[T any](value *T, convert func(T) T) *T {
	if value == nil {
		return nil
	}
	return new(convert(*value))
}

func (c copier) uid(uid types.UID) types.UID { return types.UID(c.name(string(uid))) }

// identity is the metadata of an object whose labels and annotations nothing reads.
func (c copier) identity(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.name(m.Namespace), Name: c.name(m.Name), Generation: m.Generation, DeletionTimestamp: m.DeletionTimestamp}
}

func (c copier) meta(m metav1.ObjectMeta) metav1.ObjectMeta {
	kept := c.identity(m)
	kept.UID, kept.CreationTimestamp, kept.Labels = c.uid(m.UID), m.CreationTimestamp, c.labels(m.Labels)
	kept.OwnerReferences = each(m.OwnerReferences, func(o metav1.OwnerReference) metav1.OwnerReference {
		return metav1.OwnerReference{Kind: o.Kind, Name: c.name(o.Name), UID: c.uid(o.UID), Controller: o.Controller}
	})
	for key, value := range m.Annotations {
		if keep := annotations[key]; keep != nil {
			metav1.SetMetaDataAnnotation(&kept, key, keep(c, value))
		}
	}
	return kept
}

// annotations are those that the planner reads, each with what is kept of its value.
var annotations = map[string]func(copier, string) string{
	wellknown.HoldAnnotation:        hold,
	wellknown.MaintenanceAnnotation: setting,

	pause.Annotation:      copier.text,
	pause.ByAnnotation:    copier.text,
	pause.SinceAnnotation: timestamp,
	pause.UntilAnnotation: timestamp,

	wellknown.CDIWorkerAnnotation:        presence,
	wellknown.DeleteMachineAnnotation:    presence,
	corev1.MirrorPodAnnotationKey:        presence,
	virtv1.EvacuationMigrationAnnotation: presence,
	wellknown.EvictAnnotation:            presence,
	wellknown.PreferNoEvictionAnnotation: presence,

	wellknown.SafeToEvictAnnotation:           setting,
	wellknown.ScaleDownDisabledAnnotation:     setting,
	wellknown.DoNotDisruptAnnotation:          setting,
	virtv1.EphemeralProvisioningObject:        setting,
	wellknown.FixedQuotaAnnotation:            setting,
	virtv1.EmulatorThreadCompleteToEvenParity: setting,
	"virt-rebalancer.io/goal":                 setting,
	"virt-rebalancer.io/pinned":               setting,

	wellknown.MachinePoolAnnotation: copier.name,
	virtv1.DomainAnnotation:         copier.name,
	"virt-rebalancer.io/from":       copier.name,
	"virt-rebalancer.io/to":         copier.name,
	"virt-rebalancer.io/vmi-uid":    copier.name,

	wellknown.ProjectNodeSelectorAnnotation: copier.selectorText,
	wellknown.NodeSelectorAnnotation:        copier.selectorText,
	wellknown.DefaultTolerationsAnnotation:  copier.tolerationsText,
}

func presence(copier, string) string { return "" }

// hold drops the reason that people may have written.
func hold(_ copier, value string) string {
	if wellknown.Holds(value) {
		return ""
	}
	return "false"
}

// timestamp drops what is no time, as the planner does.
func timestamp(_ copier, value string) string {
	if _, err := time.Parse(time.RFC3339, value); err != nil {
		return ""
	}
	return value
}

func setting(_ copier, value string) string { return value }

func (c copier) selectorText(text string) string {
	set, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		return "" // the planner passes over it too
	}
	kept := c.labels(set)
	return strings.Join(each(slices.Sorted(maps.Keys(kept)), func(key string) string { return key + "=" + kept[key] }), ",")
}

func (c copier) tolerationsText(text string) string {
	var list []corev1.Toleration
	if json.Unmarshal([]byte(text), &list) != nil {
		return "" // the planner passes over it too
	}
	kept, _ := json.Marshal(each(list, c.toleration)) // tolerations hold only strings and numbers
	return string(kept)
}

func (c copier) labels(set map[string]string) map[string]string {
	if set == nil {
		return nil
	}
	kept := make(map[string]string, len(set))
	for key, value := range set {
		kept[c.key(key)] = c.value(key, value)
	}
	return kept
}

func (c copier) selector(s metav1.LabelSelector) metav1.LabelSelector {
	return metav1.LabelSelector{
		MatchLabels: c.labels(s.MatchLabels),
		MatchExpressions: each(s.MatchExpressions, func(r metav1.LabelSelectorRequirement) metav1.LabelSelectorRequirement {
			values := each(r.Values, func(value string) string { return c.value(r.Key, value) })
			return metav1.LabelSelectorRequirement{Key: c.key(r.Key), Operator: r.Operator, Values: values}
		}),
	}
}

func (c copier) toleration(t corev1.Toleration) corev1.Toleration {
	keep := c.value
	if t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt {
		keep = c.number
	}
	return corev1.Toleration{Key: c.key(t.Key), Operator: t.Operator, Value: keep(t.Key, t.Value), Effect: t.Effect, TolerationSeconds: t.TolerationSeconds}
}

// className keeps the two priority classes that every cluster has, since policies name them.
func (c copier) className(name string) string {
	if name == "system-cluster-critical" || name == "system-node-critical" {
		return name
	}
	return c.name(name)
}

// conditionType tells Kubernetes' own conditions from those that carry somebody's domain.
func conditionType[T ~string](c copier, kind T) T {
	if strings.Contains(string(kind), "/") {
		return T(c.key(string(kind)))
	}
	return kind
}
