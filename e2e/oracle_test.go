package e2e

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

var atOnce = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}

// oracle asks the real scheduler whether a pod can run on a node.
//
// A probe is tied to the node by a ticket: an extended resource that only that node offers. A
// selector or an affinity would change which domains topology spread counts.
type oracle struct {
	t      *testing.T
	kube   kubernetes.Interface
	gate   string      // a node without labels, which is in no domain
	keeper *corev1.Pod // holds the gate's only ticket
}

func ticket(node string) corev1.ResourceName { return corev1.ResourceName("ticket.test/" + node) }

func offerTicket(node *corev1.Node) { offer(node, ticket(node.Name), "1") }

func offer(node *corev1.Node, name corev1.ResourceName, amount string) {
	node.Status.Capacity[name], node.Status.Allocatable[name] = resource.MustParse(amount), resource.MustParse(amount)
}

func request(container *corev1.Container, name corev1.ResourceName, amount string) {
	resources := &container.Resources
	if resources.Requests == nil {
		resources.Requests, resources.Limits = corev1.ResourceList{}, corev1.ResourceList{}
	}
	if resources.Limits == nil {
		resources.Limits = corev1.ResourceList{}
	}
	resources.Requests[name], resources.Limits[name] = resource.MustParse(amount), resource.MustParse(amount)
}

// newOracle is called after the last change to the nodes: a scheduler that knows of the gate knows of them all.
func newOracle(t *testing.T, kube kubernetes.Interface, gate string) *oracle {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: gate}, Status: corev1.NodeStatus{Capacity: corev1.ResourceList{}, Allocatable: corev1.ResourceList{}}}
	offer(node, corev1.ResourcePods, "2")
	offerTicket(node)
	_, err := kube.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	o := &oracle{t: t, kube: kube, gate: gate}
	o.catchUp()
	return o
}

// catchUp returns once the scheduler has seen every change to bound pods. It sees them in
// order, and cannot place a new keeper before it has seen the old one go.
func (o *oracle) catchUp() {
	o.t.Helper()
	if o.keeper != nil {
		o.remove(o.keeper)
	}
	o.keeper = o.submit(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}, o.gate, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

// verdicts takes a bound pod away, and tries its replacement on each node. Then it puts the pod back.
func (o *oracle) verdicts(pod *corev1.Pod, nodes []string) (verdicts []verdict) {
	o.t.Helper()
	o.remove(pod)
	o.catchUp()
	for _, node := range nodes {
		probe := o.submit(pod, node, func(probe *corev1.Pod) bool { return probe.Spec.NodeName != "" || complaint(probe) != "" })
		o.remove(probe)
		verdicts = append(verdicts, verdict{pod.Name, node, complaint(probe)})
		if probe.Spec.NodeName != "" {
			o.catchUp()
		}
	}
	_, err := o.kube.CoreV1().Pods(pod.Namespace).Create(o.t.Context(), pod.DeepCopy(), metav1.CreateOptions{})
	must(o.t, err)
	return verdicts
}

func complaint(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}

// submit creates a copy of the pod that needs the node's ticket, and returns it once it is decided.
func (o *oracle) submit(pod *corev1.Pod, node string, decided func(*corev1.Pod) bool) *corev1.Pod {
	o.t.Helper()
	ctx, cancel := context.WithTimeout(o.t.Context(), time.Minute)
	defer cancel()
	pod = pod.DeepCopy()
	pod.Name, pod.GenerateName, pod.Spec.NodeName = "", "probe-", ""
	request(&pod.Spec.Containers[0], ticket(node), "1")
	pods := o.kube.CoreV1().Pods(pod.Namespace)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	must(o.t, err)
	changes, err := pods.Watch(ctx, metav1.SingleObject(pod.ObjectMeta))
	must(o.t, err)
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if seen, ok := change.Object.(*corev1.Pod); ok {
			if pod = seen; decided(pod) {
				return pod
			}
		}
	}
	o.t.Fatalf("the scheduler did not decide on a pod for %s: %+v", node, pod.Status)
	return nil
}

func (o *oracle) remove(pod *corev1.Pod) {
	o.t.Helper()
	must(o.t, o.kube.CoreV1().Pods(pod.Namespace).Delete(o.t.Context(), pod.Name, atOnce))
}
