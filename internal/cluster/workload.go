package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Workload is a VM, however many pods it has just now, or an ordinary pod.
type Workload struct {
	Index     int
	Namespace *Namespace
	Name      string
	UID       types.UID
	// Pod is the pod itself, or the VM's active launcher.
	Pod *Pod
	// VM is nil for an ordinary pod.
	VM *VM
	// Node is where it runs, or, for a nominated pod, is about to.
	Node *Node
	// Heading is the destination of a move in flight, where that is known.
	Heading *Node
	// Remnants are other nodes on which an unfinished pod of this VM takes room, or a stalled migration would.
	Remnants []*Node
	// Leaving marks a terminating workload. It takes room but counts towards no spread.
	Leaving bool
	// Retiring marks a VM that a scale-down or an upgrade is about to delete. It counts towards required terms only.
	Retiring bool
	// Finished marks a pod that has run to its end. It has no Index, as it is not among the snapshot's Workloads.
	Finished bool
	Ready    bool
	// Held is set by the hold annotation on the workload itself.
	Held bool
	// PrefersNoEviction is set by the descheduler's annotation of that name.
	PrefersNoEviction bool
	// Fixed says why this workload can never be moved, under any policy.
	Fixed move.Refusal
	// Tether is set where the cause lies with a pod's owner, and so need not keep it from being renewed.
	Tether Tether
	// Occupied says why it cannot be moved just now.
	Occupied move.Refusal
	// Drainable is set if Occupied is only what someone else means to do, which a drain does not wait for.
	Drainable bool
	// KeepsNode says how the workload asks autoscalers to keep its node, if it does.
	KeepsNode string
	// Follows is set for a pod that goes wherever its VM does, as a hotplug pod does.
	Follows bool
	// Vital says what would suffer from this pod's eviction, if it is one that is spared by default.
	Vital string
	// Family is its owner's replicas or its node pool, or nil.
	Family   *Family
	Priority int32
	// Requests are those of its next pod, and Reserved those of the pod on Node. They differ only for a VM.
	Requests, Reserved Requests
	// PinnedCores are those that it has to itself on a node that pins cores.
	PinnedCores float64
	// Attachments are its volumes that count against a node's limit.
	Attachments []Attachment
	// Scheduler places its next pod.
	Scheduler *Scheduler
	Ports     []corev1.ContainerPort
	Needs     *Needs
	// StorageClasses are those of a pod's claims.
	StorageClasses []string
	// Ties link it to every term that it carries or that selects it.
	Ties []Tie
	// Use is its measured use, or a stand-in.
	Use [Windows]Use
	// Pattern is nil where only means are known.
	Pattern *Pattern
	// Guessed is set if no series measures it.
	Guessed bool

	size Use
}

// Tether is what keeps a pod from being replaced on another node.
type Tether int

// ToNode is a DaemonSet's pod or a static one.
const (
	Untethered Tether = iota
	ToNode
	Ownerless
)

// VM is what a virtual machine has beyond a pod.
type VM struct {
	Instance *VMI
	// Pool names its HyperShift node pool, if it has one.
	Pool  string
	VCPUs float64
	// DirtyRate is in bytes a second.
	DirtyRate float64
	// CPUDelay is the seconds that its vCPUs together wait in a second on its node, or 0 if unknown.
	CPUDelay float64
	Transfer Transfer
	// Migrations are anyone's finished migrations of it that the cluster still shows, oldest first.
	Migrations []Span
	// MarkedForEvacuation is set once someone has tried to evict its launcher.
	MarkedForEvacuation bool
	// StateClaim holds its TPM or EFI state, if a migration has to make a new claim for that.
	StateClaim *corev1.PersistentVolumeClaim

	// launchers are its pods, finished ones too.
	launchers []*Pod
	target    *target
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
	if w.VM != nil || w.Family == nil {
		return ""
	}
	return w.Family.String()
}

func (w *Workload) String() string { return w.Namespace.Name + "/" + w.Name }
