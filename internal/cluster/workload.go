package cluster

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Workload is a VM, however many pods it has just now, or an ordinary pod.
type Workload struct {
	Index     int
	Namespace *Namespace
	Name      string
	UID       types.UID
	// Pod is the pod itself, or the VM's active launcher.
	Pod *object.Pod
	// VM is nil for an ordinary pod.
	VM *VM
	// Node is where it runs, or, for a nominated pod, is about to. It is nil for an Unscheduled VM.
	Node *Node
	// TargetNode is the destination of a move in flight, where that is known.
	TargetNode *Node
	// ReservedOn are other nodes on which an unfinished pod of this VM takes room, or a stalled migration would.
	ReservedOn []*Node
	// Terminating marks a terminating workload. It takes room but counts towards no spread.
	Terminating bool
	// MarkedForDeletion marks a VM that a scale-down or an upgrade is about to delete. It counts towards required terms only.
	MarkedForDeletion bool
	// Finished marks a pod that has run to its end. It has no Index, as it is not among the snapshot's Workloads.
	Finished bool
	Ready    bool
	// Held is set by the hold annotation on the workload itself.
	Held bool
	// PrefersNoEviction is set by the descheduler's annotation of that name.
	PrefersNoEviction bool
	// Unmovable says why this workload can never be moved, under any policy.
	Unmovable move.Refusal
	// Ownership is set where the cause lies with a pod's owner, and so need not keep it from being renewed.
	Ownership Ownership
	// Busy says why it cannot be moved just now.
	Busy move.Refusal
	// Drainable is set if Busy is only a pause of the VM or what someone else means to do, which a drain does not wait for.
	Drainable bool
	// DoNotDisrupt says how the workload asks autoscalers to keep its node, if it does.
	DoNotDisrupt string
	// Follows is set for a pod that goes wherever its VM does, as a hotplug pod does.
	Follows bool
	// HostService is set for a NodeBound pod that a drain evicts all the same, since its budget says when the host may go down.
	HostService bool
	// Vital says what would suffer from this pod's eviction, if it is one that is spared by default.
	Vital string
	// OwnerGroup is its owner's replicas or its node pool, or nil.
	OwnerGroup *OwnerGroup
	Priority   int32
	// Requests are those of its next pod, and Reserved those of the pod on Node. They differ only for a VM.
	Requests, Reserved Requests
	// PinnedCores are those that it has to itself on a node that pins cores.
	PinnedCores float64
	// Attachments are its volumes that count against a node's limit.
	Attachments []Attachment
	// Scheduler places its next pod.
	Scheduler    *Scheduler
	Ports        []corev1.ContainerPort
	Requirements *Requirements
	// StorageClasses are those of a pod's claims.
	StorageClasses []string
	// Terms link it to every term that it carries or that selects it.
	Terms []TermRef
}

// Ownership is what keeps a pod from being replaced on another node.
type Ownership int

// NodeBound is a DaemonSet's pod, a static one, or one that an operator makes for its host.
const (
	Replaceable Ownership = iota
	NodeBound
	Ownerless
)

// VM is what a virtual machine has beyond a pod.
type VM struct {
	Instance *object.VMI
	// Pool names its HyperShift node pool, if it has one.
	Pool  string
	VCPUs float64
	// Launchers are its pods, finished ones too.
	Launchers []*object.Pod
	Transfer  Transfer
	// Migrations are anyone's finished migrations of it that the cluster still shows, oldest first.
	Migrations []Span
	// MarkedForEvacuation is set once someone has tried to evict its launcher.
	MarkedForEvacuation bool
	// Stuck is set while the scheduler refuses the target pod of someone else's migration of it.
	Stuck bool
	// StateClaim holds its TPM or EFI state, if a migration has to make a new claim for that.
	StateClaim *corev1.PersistentVolumeClaim
	// Boot is what it would ask of a node if it started afresh. It is nil for a VM that has no node.
	Boot *Requirements
	// EvacuatedOnCordon is set if a cordon of its node has KubeVirt migrate it, to wherever the scheduler likes.
	EvacuatedOnCordon bool

	target *target
	// size is nil where the target pod is taken to be as large as the source.
	size *computeSize
}

// Span is the time that a migration took.
type Span struct {
	Start, End time.Time
}

// RequestsOn returns the room that the workload takes on a node.
func (w *Workload) RequestsOn(n *Node) Requests {
	if n == w.Node {
		return w.Reserved
	}
	return w.Requests
}

// Action returns how the workload is moved.
func (w *Workload) Action() move.Action {
	if w.VM != nil {
		return move.Migrate
	}
	return move.Evict
}

// Owner names the controller that would replace the workload, as Kind/name. It is empty for a VM.
func (w *Workload) Owner() string {
	if w.VM != nil || w.OwnerGroup == nil {
		return ""
	}
	return w.OwnerGroup.String()
}

func (w *Workload) String() string { return w.Namespace.Name + "/" + w.Name }

// Occupies is false of a pod that belongs to its node or follows a VM, and so keeps no node from being empty.
func (w *Workload) Occupies() bool { return w.Ownership != NodeBound && !w.Follows }

// LargestFirst orders workloads by their requests, memory before CPU.
func LargestFirst(a, b *Workload) int {
	return cmp.Or(cmp.Compare(b.Requests.Of(Memory), a.Requests.Of(Memory)), cmp.Compare(b.Requests.Of(CPU), a.Requests.Of(CPU)))
}
