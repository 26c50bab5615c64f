package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// Load is kept as JSON in annotations, so that a pod's replacement inherits it from the
// template and a person can change it with kubectl.
const (
	useAnnotation      = "sandbox.test/use"
	pressureAnnotation = "sandbox.test/pressure"
)

// Use is what a VM, a pod or a host's own processes consume.
type Use struct {
	CPU       float64 `json:"cpu"`                 // cores
	Memory    int64   `json:"memory"`              // bytes
	DirtyRate int64   `json:"dirtyRate,omitempty"` // bytes a second; VMs only
}

// Pressure is the share of time in which a host's tasks wait for each resource.
type Pressure struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	IO     float64 `json:"io"`
}

// HostLoad is the share of a host that is in use, from 0 to 1.
type HostLoad struct{ CPU, Memory float64 }

// Load is the true load of the cluster, whatever Prometheus says of it. It follows workloads
// as they move. Prometheus hears of a change with the next scrape.
type Load struct{ sandbox *Sandbox }

// Hosts returns each host's load now.
func (l *Load) Hosts() map[string]HostLoad {
	loads := map[string]HostLoad{}
	for name, host := range l.measure() {
		loads[name] = host.load()
	}
	return loads
}

// SetVM changes what a VM uses.
func (l *Load) SetVM(ctx context.Context, vm types.NamespacedName, use Use) error {
	s := l.sandbox
	if _, err := s.Virt.VirtualMachineInstances(vm.Namespace).Patch(ctx, vm.Name, types.MergePatchType, annotate(useAnnotation, use), metav1.PatchOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "the load of "+vm.String(), func(context.Context) (bool, error) {
		vmi := s.KubeVirt.VMI(vm)
		return vmi == nil || decode[Use](vmi, useAnnotation) == use, nil
	})
}

// SetPod changes what one ordinary pod uses. Its replacement will use what the template says.
func (l *Load) SetPod(ctx context.Context, pod types.NamespacedName, use Use) error {
	s := l.sandbox
	if _, err := s.Kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, annotate(useAnnotation, use), metav1.PatchOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "the load of "+pod.String(), func(context.Context) (bool, error) {
		seen := s.pods.Get(pod)
		return seen == nil || decode[Use](seen, useAnnotation) == use, nil
	})
}

// SetBackground changes the load of a host that belongs to no pod.
func (l *Load) SetBackground(ctx context.Context, host string, use Use) error {
	return annotateHost(ctx, l.sandbox, host, useAnnotation, use)
}

// SetPressure changes a host's pressure. It does not follow from use, nor fall with it.
func (l *Load) SetPressure(ctx context.Context, host string, pressure Pressure) error {
	return annotateHost(ctx, l.sandbox, host, pressureAnnotation, pressure)
}

func annotateHost[T Use | Pressure](ctx context.Context, s *Sandbox, host, annotation string, value T) error {
	if _, err := s.Kube.CoreV1().Nodes().Patch(ctx, host, types.MergePatchType, annotate(annotation, value), metav1.PatchOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "the load of "+host, func(context.Context) (bool, error) {
		seen := s.nodes.Get(types.NamespacedName{Name: host})
		return seen == nil || decode[T](seen, annotation) == value, nil
	})
}

// hostUse is a host and all that runs on it, at one moment.
type hostUse struct {
	node  *corev1.Node
	total Use
	vms   []*virtv1.VirtualMachineInstance
	pods  map[*corev1.Pod]Use // launchers included
}

func (l *Load) measure() map[string]*hostUse {
	hosts := map[string]*hostUse{}
	for _, node := range l.sandbox.Nodes() {
		hosts[node.Name] = &hostUse{node: node, total: decode[Use](node, useAnnotation), pods: map[*corev1.Pod]Use{}}
	}
	guests := map[string]*virtv1.VirtualMachineInstance{}
	for _, vmi := range l.sandbox.runningVMIs() {
		if host := hosts[vmi.Status.NodeName]; host != nil {
			guests[string(vmi.UID)] = vmi
			host.vms = append(host.vms, vmi)
			host.add(decode[Use](vmi, useAnnotation))
		}
	}
	for _, pod := range l.sandbox.Pods() {
		host, guest := hosts[pod.Spec.NodeName], guests[pod.Labels[virtv1.CreatedByLabel]]
		switch {
		case host == nil || pod.Status.Phase != corev1.PodRunning:
		case !kubevirt.IsLauncher(pod):
			host.pods[pod] = decode[Use](pod, useAnnotation)
			host.add(host.pods[pod])
		case guest != nil && guest.Status.NodeName == pod.Spec.NodeName:
			host.pods[pod] = decode[Use](guest, useAnnotation)
		default:
			host.pods[pod] = Use{} // a migration's target
		}
	}
	return hosts
}

func (s *Sandbox) runningVMIs() []*virtv1.VirtualMachineInstance {
	if s.KubeVirt == nil {
		return nil
	}
	return slices.DeleteFunc(s.KubeVirt.VMIs(), func(vmi *virtv1.VirtualMachineInstance) bool { return !vmi.IsRunning() })
}

func (h *hostUse) add(use Use) {
	h.total.CPU += use.CPU
	h.total.Memory += use.Memory
}

func (h *hostUse) cores() int      { return int(h.node.Status.Capacity.Cpu().Value()) }
func (h *hostUse) memory() float64 { return float64(h.node.Status.Capacity.Memory().Value()) }

func (h *hostUse) load() HostLoad {
	return HostLoad{CPU: min(1, h.total.CPU/float64(h.cores())), Memory: min(1, float64(h.total.Memory)/h.memory())}
}

// served is the share of the CPU asked for that the host can give.
func (h *hostUse) served() float64 { return min(1, float64(h.cores())/h.total.CPU) }

func encode[T Use | Pressure](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("the load %+v is not a number", value))
	}
	return string(text)
}

// decode takes an object without a readable annotation to be idle.
func decode[T Use | Pressure](object metav1.Object, annotation string) (value T) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[annotation]), &value)
	return value
}

func annotate[T Use | Pressure](annotation string, value T) []byte {
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, encode(value))
}
