package capacity

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// noHost is the node on which a what-if cluster's VMs wait. It has no labels, so it is in no
// domain and lends no CPU model, and no real node can have its name.
const noHost = "(no host)"

// whatIf is a snapshot that also holds VMs that have no host yet, and hosts that do not exist yet.
// It is for questions about room, never for plans.
type whatIf struct {
	*usage.Cluster
	// Pending are the VMs that wait for the scheduler, by namespace and name.
	Pending []*cluster.Workload
	// Stuck are the running VMs whose migration waits for it, and may go to any host.
	Stuck []*cluster.Workload
	// Next holds, for each node pool that has a VM, the one that it would add next.
	Next map[types.NamespacedName]*cluster.Workload
	// Existing are the real nodes, and Added the hosts of each addition.
	Existing []*cluster.Node
	Added    [][]*cluster.Node
}

// addition is a number of new hosts like one that exists, with its DaemonSets' pods.
type addition struct {
	Like  *cluster.Node
	Hosts int
	// Beside are the hosts whose labels, and so whose racks, the new ones take in turn. Without any, they take those of Like.
	Beside []*cluster.Node
}

func (a addition) neighbour(serial int) *cluster.Node {
	if len(a.Beside) == 0 {
		return a.Like
	}
	return a.Beside[serial%len(a.Beside)]
}

// newWhatIf builds the cluster again, with its pending VMs, each pool's next VM and some more hosts.
func newWhatIf(now *usage.Cluster, cache *cluster.Cache, additions ...addition) *whatIf {
	in := now.Input
	objects := &in.Objects
	objects.Nodes = append(slices.Clone(objects.Nodes), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: noHost}})
	objects.Pods, objects.VMIs = slices.Clone(objects.Pods), slices.Clone(objects.VMIs)
	addPending(objects)
	addNext(objects, cluster.Build(cluster.Input{Objects: poolsOnly(*objects)}))
	for i, a := range additions {
		a.addTo(objects, now.Snapshot, i)
	}
	o := &whatIf{
		Cluster: usage.Measure(cache.Build(in), now.Readings),
		Next:    map[types.NamespacedName]*cluster.Workload{}, Added: make([][]*cluster.Node, len(additions)),
	}
	for _, n := range now.Nodes {
		o.Existing = append(o.Existing, o.Node(n.Name))
	}
	for i, a := range additions {
		for serial := range a.Hosts {
			n := o.Node(addedName(i, serial))
			o.LoadOn(n).Unknown = now.LoadOn(a.Like).Unknown // beside measured hosts, a new one is known to be idle
			o.Added[i] = append(o.Added[i], n)
		}
	}
	o.findPending()
	return o
}

// poolsOnly keeps what it takes to find the pod of each node pool's VMs.
func poolsOnly(o object.Lists) object.Lists {
	vmis := slices.DeleteFunc(slices.Clone(o.VMIs), func(vmi *object.VMI) bool { return vmi.Labels[wellknown.NodePoolLabel] == "" })
	launches := cluster.LaunchersOf(vmis)
	pods := slices.DeleteFunc(slices.Clone(o.Pods), func(pod *object.Pod) bool { return !launches(pod) })
	return object.Lists{Nodes: o.Nodes, VMIs: vmis, Pods: pods}
}

func (o *whatIf) findPending() {
	for _, u := range o.Unscheduled {
		if u.Source != nil && u.Source.TargetNode == nil {
			o.Stuck = append(o.Stuck, u.Source)
		}
	}
	for _, w := range o.Workloads {
		if w.Node.Name != noHost || w.VM == nil {
			continue
		}
		w.Requirements.Pinned = false // the scheduler places a VM that starts
		o.LoadOf(w).Use = o.usualUse(w)
		if w.Name == nextName(w.VM.Pool) {
			o.Next[types.NamespacedName{Namespace: w.Namespace.Name, Name: w.VM.Pool}] = w
		} else {
			o.Pending = append(o.Pending, w)
		}
	}
}

// usualUse expects of a VM the mean use of its owner group's measured members, or else its requests.
func (o *whatIf) usualUse(w *cluster.Workload) [usage.Windows]cluster.Use {
	usual := [usage.Windows]cluster.Use{w.Requests.Use(), w.Requests.Use()}
	if w.OwnerGroup == nil {
		return usual
	}
	measured := slices.DeleteFunc(slices.Clone(w.OwnerGroup.Members), func(m *cluster.Workload) bool { return !o.LoadOn(m.Node).Known() })
	if len(measured) > 0 {
		usual = [usage.Windows]cluster.Use{}
	}
	for _, m := range measured {
		for window := range usage.Windows {
			usual[window] = usual[window].Plus(o.LoadOf(m).Use[window].Times(1 / float64(len(measured))))
		}
	}
	return usual
}

func addPending(objects *object.Lists) {
	waiting := cluster.LaunchersOf(slices.DeleteFunc(slices.Clone(objects.VMIs), func(vmi *object.VMI) bool {
		return vmi.Status.NodeName != "" || vmi.IsFinal() || vmi.DeletionTimestamp != nil
	}))
	for i, pod := range objects.Pods {
		if pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || pod.DeletionTimestamp != nil {
			continue
		}
		if waiting(pod) {
			objects.Pods[i] = new(*pod)
			objects.Pods[i].Spec.NodeName = noHost
		}
	}
}

func nextName(pool string) string { return "(next of " + pool + ")" }

// addNext copies each pool's newest VM, which has the pool's present size. The copy's disks are yet to be made.
func addNext(objects *object.Lists, vms *cluster.Snapshot) {
	newest := map[*cluster.OwnerGroup]*cluster.Workload{}
	for _, w := range vms.Workloads {
		if w.VM == nil || w.VM.Pool == "" || w.Pod.Name == "" {
			continue
		}
		if other := newest[w.OwnerGroup]; other == nil || other.VM.Instance.CreationTimestamp.Before(&w.VM.Instance.CreationTimestamp) {
			newest[w.OwnerGroup] = w
		}
	}
	for _, w := range newest {
		vmi, pod := new(*w.VM.Instance), w.Pod.Object()
		vmi.Name, vmi.DeletionTimestamp, vmi.Spec.Volumes, vmi.Status = nextName(w.VM.Pool), nil, nil, object.VMIStatus{}
		pod.Name, pod.DeletionTimestamp, pod.Status = vmi.Name, nil, corev1.PodStatus{}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: virtv1.VirtualMachineInstanceGroupVersionKind.Kind, Name: vmi.Name, UID: vmi.UID, Controller: new(true)}}
		pod.Spec.NodeName, pod.Spec.Volumes, pod.Spec.NodeSelector = noHost, nil, w.FirstSelector()
		objects.VMIs, objects.Pods = append(objects.VMIs, vmi), append(objects.Pods, object.NewPod(pod))
	}
}

func addedName(addition, serial int) string {
	return fmt.Sprintf("(new host %d.%d)", addition+1, serial+1)
}

func (a addition) addTo(objects *object.Lists, now *cluster.Snapshot, index int) {
	bound := slices.DeleteFunc(slices.Clone(now.Workloads), func(w *cluster.Workload) bool {
		return w.Node != a.Like || w.Ownership != cluster.NodeBound || w.Terminating
	})
	// A new host keeps the taints that dedicate its group, and none that tell of one host's state.
	taints := slices.DeleteFunc(slices.Clone(a.Like.Object.Spec.Taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule || wellknown.IsConditionTaint(t.Key)
	})
	for serial := range a.Hosts {
		name := addedName(index, serial)
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(a.neighbour(serial).Object.Labels, labels.Set{corev1.LabelHostname: name})},
			Spec:       corev1.NodeSpec{Taints: taints},
			Status:     a.Like.Object.Status,
		}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		objects.Nodes = append(objects.Nodes, node)
		for _, w := range bound {
			pod := new(*w.Pod)
			pod.Name, pod.Spec.NodeName = pod.Name+name, name
			objects.Pods = append(objects.Pods, pod)
		}
	}
}
