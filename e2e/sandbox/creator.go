package sandbox

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// creator creates Kubernetes objects, and waits until each is ready for use.
type creator struct {
	kube  kubernetes.Interface
	pods  reconcile.Store[*corev1.Pod]
	nodes reconcile.Store[*corev1.Node]

	hostSerial atomic.Int64
}

func (cr *creator) addHosts(ctx context.Context, hosts []Host) error {
	var nodes []*corev1.Node
	for _, host := range hosts {
		nodes = append(nodes, host.node(int(cr.hostSerial.Add(1))))
	}
	return inParallel(ctx, nodes, func(ctx context.Context, node *corev1.Node) error {
		if _, err := cr.kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
			return err
		}
		return reconcile.Await(ctx, "host "+node.Name, func(context.Context) (bool, error) { return cr.hasHost(node.Name), nil })
	})
}

func (cr *creator) hasHost(name string) bool {
	return cr.nodes.Get(types.NamespacedName{Name: name}) != nil
}

func (cr *creator) addNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if strings.HasPrefix(name, "clusters-") {
		namespace.Labels = map[string]string{"hypershift.openshift.io/hosted-control-plane": "true"}
	}
	if _, err := cr.kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (cr *creator) addPod(ctx context.Context, pod *corev1.Pod) error {
	if !cr.hasHost(pod.Spec.NodeName) {
		return fmt.Errorf("pod %s: there is no host %q", pod.Name, pod.Spec.NodeName)
	}
	if _, err := cr.kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod.DeepCopy(), metav1.CreateOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "pod "+pod.Name, func(context.Context) (bool, error) { return cr.isRunning(pod), nil })
}

func (cr *creator) isRunning(pod *corev1.Pod) bool {
	seen := cr.pods.Get(reconcile.Key(pod))
	return seen != nil && seen.Status.Phase == corev1.PodRunning
}
