package kubevirt

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

// Fault is something that goes wrong with each migration of one VM.
type Fault int

// The faults. All come from outside virt-controller, whose time-outs go on running under them.
const (
	NoFault             Fault = iota
	Fail                      // it fails after copying, and the VM stays where it was
	NeverSchedule             // its target pod fits no node, also after Release
	HoldPending               // admission refuses its target pod, so it takes no slot
	HoldScheduling            // its target pod is bound, but the kubelet does not start it
	HoldScheduled             // admission refuses the hand-off
	HoldPreparingTarget       // the target's virt-handler does not listen yet
	HoldTargetReady           // the source's virt-handler does not start the copy
	HoldRunning               // the copy does not end
)

// Inject sets a VM's fault, for a migration under way too.
func (k *KubeVirt) Inject(vm types.NamespacedName, fault Fault) {
	k.faults.mu.Lock()
	defer k.faults.mu.Unlock()
	k.faults.byVM[vm] = fault
}

// Release ends a VM's fault, and so lets a held migration go on.
func (k *KubeVirt) Release(vm types.NamespacedName) { k.Inject(vm, NoFault) }

// faults holds each VM's fault, and brings about those that work through admission.
type faults struct {
	objects *Objects
	refused reconcile.Queue

	mu   sync.Mutex
	byVM map[types.NamespacedName]Fault
}

func newFaults(objects *Objects) *faults {
	return &faults{objects: objects, refused: reconcile.NewQueue(), byVM: map[types.NamespacedName]Fault{}}
}

func (f *faults) of(vm types.NamespacedName) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byVM[vm]
}

func (f *faults) hooks() []webhook.Hook {
	return []webhook.Hook{{
		Name: "target-pods.sandbox.test", Mutating: true, Operation: registrationv1.Create, Resource: corev1.Resource("pods"),
		Selector: virtv1.MigrationJobLabel, Admit: f.admitTarget,
	}, {
		Name: "hand-offs.sandbox.test", Operation: registrationv1.Update, Resource: VMIResource.GroupResource(),
		Selector: virtv1.MigrationTargetNodeNameLabel, Admit: f.admitHandOff,
	}}
}

func (f *faults) admitTarget(_ context.Context, r *webhook.Request) (*webhook.Response, error) {
	var pod corev1.Pod
	if err := json.Unmarshal(r.Object.Raw, &pod); err != nil {
		return nil, err
	}
	switch f.of(vmIn(&pod)) {
	case HoldPending:
		return f.refuse(vmIn(&pod)), nil
	case NeverSchedule:
		return webhook.Set(webhook.Field{Path: "/spec/nodeSelector", Value: labels.Merge(pod.Spec.NodeSelector, labels.Set{"sandbox.test/no-such-node": "true"})})
	default:
		return webhook.Allow(), nil
	}
}

func (f *faults) admitHandOff(_ context.Context, r *webhook.Request) (*webhook.Response, error) {
	var old metav1.PartialObjectMetadata
	if err := json.Unmarshal(r.OldObject.Raw, &old); err != nil {
		return nil, err
	}
	if vm := reconcile.Key(&old); f.of(vm) == HoldScheduled && !metav1.HasLabel(old.ObjectMeta, virtv1.MigrationTargetNodeNameLabel) {
		return f.refuse(vm), nil
	}
	return webhook.Allow(), nil
}

func (f *faults) refuse(vm types.NamespacedName) *webhook.Response {
	f.refused.Add(vm)
	return webhook.Refuse(http.StatusForbidden, "the sandbox holds the migration of %s", vm)
}

func (f *faults) watch() (reconcile.Queue, error) { return f.refused, nil }

// sync touches a VMI once it is released. After many refusals, virt-controller would otherwise
// back off for minutes.
func (f *faults) sync(ctx context.Context, vm types.NamespacedName) error {
	if fault := f.of(vm); fault == HoldPending || fault == HoldScheduled {
		f.refused.AddAfter(vm, reconcile.Tick)
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"sandbox.test/released":%q}}}`, time.Now().Format(time.RFC3339Nano))
	_, err := f.objects.Virt.VirtualMachineInstances(vm.Namespace).Patch(ctx, vm.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
