package saved

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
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

// copier copies the fields that the planner reads. What holds no name is shared with the original.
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

func (c copier) input(in usage.Input) *File {
	o := in.Objects
	return &File{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: Kind},
		Taken:    in.Now.UTC(), Namespace: c.name(in.Namespace), TaintsTaken: in.TaintsTaken,
		Warnings: each(in.Warnings, c.text), Past: each(in.History, c.record),
		LoadFault: c.text(in.Readings.Fault),
		Readings:  readings{optional(in.Readings.Short, c.load), optional(in.Readings.Long, c.load)},
		Objects: objects{
			Nodes: c.nodes(o.Nodes, o.Pods), Namespaces: each(o.Namespaces, c.namespace), Pods: each(o.Pods, c.pod),
			Claims: each(o.Claims, c.claim), Volumes: each(o.Volumes, c.volume), Quotas: each(o.Quotas, c.quota),
			Services: each(o.Services, c.service), Budgets: each(o.Budgets, c.budget), PriorityClasses: each(o.PriorityClasses, c.priorityClass),
			VMIs: each(o.VMIs, c.vmi), Migrations: each(o.Migrations, c.migration),
			MigrationPolicies: each(o.MigrationPolicies, c.migrationPolicy), KubeVirts: each(o.KubeVirts, c.kubeVirt),
			NodePools: each(o.NodePools, c.nodePool), HostedClusters: each(o.HostedClusters, c.hostedCluster), Machines: each(o.Machines, c.machine),
			CSINodes: each(o.CSINodes, c.csiNode), Schedulers: each(o.Schedulers, c.scheduler),
		},
	}
}

func (c copier) record(r move.Record) move.Record {
	kept := move.Record{
		Action: r.Action, Namespace: c.name(r.Namespace), Name: c.name(r.Name), UID: c.uid(r.UID), Goal: r.Goal,
		From: c.name(r.From), To: c.name(r.To), Landed: c.name(r.Landed), Migration: c.name(r.Migration),
		Started: r.Started, Ended: r.Ended, Result: r.Result, Detail: c.text(r.Detail), Prediction: r.Prediction, Receipt: r.Receipt,
	}
	if kind, name, owned := r.OwnerParts(); owned {
		kept.Owner = kind + "/" + c.name(name)
	}
	return kept
}

func (c copier) load(l metrics.Load) metrics.Load {
	kept := metrics.Load{
		Window: l.Window, Nodes: map[string]metrics.NodeLoad{}, Unknown: map[string]string{},
		WorkloadsOn: each(l.WorkloadsOn, c.name), Warnings: each(l.Warnings, c.text),
		Workloads: each(l.Workloads, func(w metrics.WorkloadLoad) metrics.WorkloadLoad {
			w.Namespace, w.Name, w.Node = c.name(w.Namespace), c.name(w.Name), c.name(w.Node)
			return w
		}),
	}
	for node, load := range l.Nodes {
		kept.Nodes[c.name(node)] = load
	}
	for node, why := range l.Unknown {
		kept.Unknown[c.name(node)] = c.text(why)
	}
	return kept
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
	wellknown.HoldAnnotation: hold,

	wellknown.CDIWorkerAnnotation:        presence,
	wellknown.DeleteMachineAnnotation:    presence,
	corev1.MirrorPodAnnotationKey:        presence,
	virtv1.EvacuationMigrationAnnotation: presence,
	wellknown.EvictAnnotation:            presence,
	wellknown.PreferNoEvictionAnnotation: presence,

	wellknown.SafeToEvictAnnotation:           setting,
	wellknown.ScaleDownDisabledAnnotation:     setting,
	wellknown.DoNotDisruptAnnotation:          setting,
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
