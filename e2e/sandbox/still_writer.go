package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	virtv1 "kubevirt.io/api/core/v1"
	virtclientv1 "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// stillWriter fills a still sandbox. It writes pods and VMIs straight to etcd, which is far quicker.
type stillWriter struct {
	controlPlane *controlplane.ControlPlane
	prometheus   *prometheus.Server
	kube         kubernetes.Interface
	virt         virtclientv1.KubevirtV1Interface
	creator      *creator
}

func (w *stillWriter) storeObjects(ctx context.Context, c content) error {
	names := sets.New[string]()
	for _, pod := range slices.Concat(c.launchers, c.pods) {
		names.Insert(pod.Namespace)
	}
	if err := inParallel(ctx, sets.List(names), w.creator.addNamespace); err != nil {
		return err
	}
	err := inParallel(ctx, c.nodes, func(ctx context.Context, node *corev1.Node) error {
		_, err := w.kube.CoreV1().Nodes().Create(ctx, node.DeepCopy(), metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(w.storeVMIs(ctx, c.vmis), w.storePods(ctx, c.launchers), w.storePods(ctx, c.pods))
}

// storePods takes pods of one shape. The first goes through the API server, and lends the
// managed fields that it gets there to the rest.
func (w *stillWriter) storePods(ctx context.Context, pods []*corev1.Pod) error {
	client := w.kube.CoreV1().Pods(pods[0].Namespace)
	first, err := client.Create(ctx, pods[0].DeepCopy(), metav1.CreateOptions{FieldManager: "controller"})
	if err != nil {
		return err
	}
	first.Status = pods[0].Status
	if first, err = client.UpdateStatus(ctx, first, metav1.UpdateOptions{FieldManager: "kubelet"}); err != nil {
		return err
	}
	serializer := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	entries := make([]controlplane.Entry, len(pods))
	for i, original := range pods {
		pod := *original
		pod.APIVersion, pod.Kind, pod.ManagedFields = "v1", "Pod", first.ManagedFields
		pod.Spec.Priority, pod.Spec.PreemptionPolicy = first.Spec.Priority, first.Spec.PreemptionPolicy
		pod.Spec.Tolerations = first.Spec.Tolerations
		entries[i].Key = []byte("/registry/pods/" + reconcile.Key(&pod).String())
		if entries[i].Value, err = runtime.Encode(serializer, &pod); err != nil {
			return err
		}
	}
	return w.controlPlane.Store(ctx, entries)
}

func (w *stillWriter) storeVMIs(ctx context.Context, vmis []*virtv1.VirtualMachineInstance) error {
	first, err := w.virt.VirtualMachineInstances(vmis[0].Namespace).Create(ctx, vmis[0].DeepCopy(), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	entries := make([]controlplane.Entry, len(vmis))
	for i, original := range vmis {
		vmi := *original
		vmi.SetGroupVersionKind(virtv1.VirtualMachineInstanceGroupVersionKind)
		vmi.ManagedFields = first.ManagedFields
		entries[i].Key = []byte("/registry/kubevirt.io/virtualmachineinstances/" + reconcile.Key(&vmi).String())
		if entries[i].Value, err = json.Marshal(&vmi); err != nil {
			return err
		}
	}
	return w.controlPlane.Store(ctx, entries)
}
