package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// lobby is the node on which an outlook's VMs wait. It has no labels, so it is in no
// domain and lends no CPU model, and no real node can have its name.
const lobby = "(no host)"

// Outlook is a snapshot that also holds VMs that have no host yet, and hosts that do not exist yet.
// It is for questions about room, never for plans.
type Outlook struct {
	*Snapshot
	// Pending are the VMs that wait for the scheduler, by namespace and name.
	Pending []*Workload
	// Next holds, for each node pool that has a VM, the one that it would add next.
	Next map[types.NamespacedName]*Workload
	// Existing are the real nodes, and Added the hosts of each Addition.
	Existing []*Node
	Added    [][]*Node
}

// Addition is a number of new hosts like one that exists, with its DaemonSets' pods.
type Addition struct {
	Like  *Node
	Hosts int
}

// Foresee builds the outlook of an input, from which now was built.
func Foresee(in Input, now *Snapshot, additions ...Addition) *Outlook {
	in.Layout = nil
	objects := &in.Objects
	objects.Nodes = append(slices.Clone(objects.Nodes), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: lobby}})
	objects.Pods, objects.VMIs = slices.Clone(objects.Pods), slices.Clone(objects.VMIs)
	lodgePending(objects)
	lodgeNext(objects, Build(Input{Objects: poolsOnly(*objects)}))
	for i, a := range additions {
		a.addTo(objects, now, i)
	}

	o := &Outlook{Snapshot: Build(in), Next: map[types.NamespacedName]*Workload{}, Added: make([][]*Node, len(additions))}
	for _, n := range now.Nodes {
		o.Existing = append(o.Existing, o.Node(n.Name))
	}
	for i, a := range additions {
		for serial := range a.Hosts {
			n := o.Node(addedName(i, serial))
			n.Unknown = a.Like.Unknown // beside measured hosts, a new one is known to be idle
			o.Added[i] = append(o.Added[i], n)
		}
	}
	o.findNewcomers()
	return o
}

// poolsOnly keeps what it takes to find the pod of each node pool's VMs.
func poolsOnly(o Objects) Objects {
	vmis := slices.DeleteFunc(slices.Clone(o.VMIs), func(vmi *VMI) bool { return vmi.Labels[wellknown.NodePoolLabel] == "" })
	vms := indexLaunches(vmis)
	pods := slices.DeleteFunc(slices.Clone(o.Pods), func(pod *Pod) bool { return vms.launched(pod) == nil })
	return Objects{Nodes: o.Nodes, VMIs: vmis, Pods: pods}
}

func (o *Outlook) findNewcomers() {
	for _, w := range o.Workloads {
		if w.Node.Name != lobby || w.VM == nil {
			continue
		}
		w.Needs.Pinned = false // the scheduler places a VM that starts
		w.Use = usualUse(w)
		if w.Name == nextName(w.VM.Pool) {
			o.Next[types.NamespacedName{Namespace: w.Namespace.Name, Name: w.VM.Pool}] = w
		} else {
			o.Pending = append(o.Pending, w)
		}
	}
}

// usualUse expects of a VM the mean use of its family's measured members, or else its requests.
func usualUse(w *Workload) [Windows]Use {
	usual := [Windows]Use{w.Requests.Use(), w.Requests.Use()}
	if w.Family == nil {
		return usual
	}
	measured := slices.DeleteFunc(slices.Clone(w.Family.Members), func(m *Workload) bool { return !m.Node.Known() })
	if len(measured) > 0 {
		usual = [Windows]Use{}
	}
	for _, m := range measured {
		for window := range Windows {
			usual[window] = usual[window].Plus(m.Use[window].Times(1 / float64(len(measured))))
		}
	}
	return usual
}

func lodgePending(objects *Objects) {
	waiting := indexLaunches(slices.DeleteFunc(slices.Clone(objects.VMIs), func(vmi *VMI) bool {
		return vmi.Status.NodeName != "" || vmi.IsFinal() || vmi.DeletionTimestamp != nil
	}))
	for i, pod := range objects.Pods {
		if pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || pod.DeletionTimestamp != nil {
			continue
		}
		if waiting.launched(pod) != nil {
			objects.Pods[i] = new(*pod)
			objects.Pods[i].Spec.NodeName = lobby
		}
	}
}

func nextName(pool string) string { return "(next of " + pool + ")" }

// lodgeNext copies each pool's newest VM, which has the pool's present size. The copy's disks are yet to be made.
func lodgeNext(objects *Objects, vms *Snapshot) {
	newest := map[*Family]*Workload{}
	for _, w := range vms.Workloads {
		if w.VM == nil || w.VM.Pool == "" || w.Pod.Name == "" {
			continue
		}
		if other := newest[w.Family]; other == nil || other.VM.Instance.CreationTimestamp.Before(&w.VM.Instance.CreationTimestamp) {
			newest[w.Family] = w
		}
	}
	for _, w := range newest {
		vmi, pod := new(*w.VM.Instance), w.Pod.Object()
		vmi.Name, vmi.DeletionTimestamp, vmi.Spec.Volumes, vmi.Status = nextName(w.VM.Pool), nil, nil, VMIStatus{}
		pod.Name, pod.DeletionTimestamp, pod.Status = vmi.Name, nil, corev1.PodStatus{}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: vmiKind, Name: vmi.Name, UID: vmi.UID, Controller: new(true)}}
		pod.Spec.NodeName, pod.Spec.Volumes, pod.Spec.NodeSelector = lobby, nil, firstSelector(w)
		objects.VMIs, objects.Pods = append(objects.VMIs, vmi), append(objects.Pods, NewPod(pod))
	}
}

// firstSelector drops what ties a migrated guest to the CPU of the host on which it started.
func firstSelector(w *Workload) map[string]string {
	selector := maps.Clone(w.Pod.Spec.NodeSelector)
	hostModel := hasPrefixedKey(selector, virtv1.SupportedHostModelMigrationCPU)
	asked := valueOr(w.VM.Instance.Spec.Domain.CPU, virtv1.CPU{}).Features
	maps.DeleteFunc(selector, func(key, _ string) bool {
		if feature, ok := strings.CutPrefix(key, virtv1.CPUFeatureLabel); ok {
			return hostModel && !slices.ContainsFunc(asked, func(f virtv1.CPUFeature) bool { return f.Name == feature })
		}
		return strings.HasPrefix(key, virtv1.SupportedHostModelMigrationCPU) || strings.HasPrefix(key, virtv1.CPUModelVendorLabel)
	})
	return selector
}

func addedName(addition, serial int) string {
	return fmt.Sprintf("(new host %d.%d)", addition+1, serial+1)
}

func (a Addition) addTo(objects *Objects, now *Snapshot, index int) {
	resident := slices.DeleteFunc(slices.Clone(now.Workloads), func(w *Workload) bool { return w.Node != a.Like || w.Tether != ToNode || w.Leaving })
	// A new host keeps the taints that dedicate its group, and none that tell of one host's state.
	taints := slices.DeleteFunc(slices.Clone(a.Like.Object.Spec.Taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule || wellknown.IsConditionTaint(t.Key)
	})
	for serial := range a.Hosts {
		name := addedName(index, serial)
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(a.Like.Object.Labels, labels.Set{corev1.LabelHostname: name})},
			Spec:       corev1.NodeSpec{Taints: taints},
			Status:     a.Like.Object.Status,
		}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		objects.Nodes = append(objects.Nodes, node)
		for _, w := range resident {
			pod := new(*w.Pod)
			pod.Name, pod.Spec.NodeName = pod.Name+name, name
			objects.Pods = append(objects.Pods, pod)
		}
	}
}
