package sandbox

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// kubelet stands in for the kubelets of all nodes: a bound pod becomes Running, and Ready once
// its readiness gates allow, and a terminating one goes away. Otherwise it leaves a running pod's
// status alone, so a test may change it.
type kubelet struct {
	client kubernetes.Interface
	pods   reconcile.Store[*corev1.Pod]
	queue  reconcile.Queue
	delays func(*corev1.Pod) bool
}

func newKubelet(config *rest.Config, pods reconcile.Store[*corev1.Pod], delays func(*corev1.Pod) bool) (*kubelet, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &kubelet{client, pods, reconcile.NewQueue(), delays}
	return k, pods.OnChange(func(pod *corev1.Pod, _ bool) { k.queue.Add(reconcile.Key(pod)) })
}

func (k *kubelet) sync(ctx context.Context, key types.NamespacedName) (err error) {
	pod, pods := k.pods.Get(key), k.client.CoreV1().Pods(key.Namespace)
	switch {
	case pod == nil || pod.Spec.NodeName == "":
	case (pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending) && k.delays(pod):
		k.queue.AddAfter(key, reconcile.Tick)
	case pod.DeletionTimestamp != nil:
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.Status.Phase == corev1.PodPending:
		_, err = pods.UpdateStatus(ctx, started(pod), metav1.UpdateOptions{})
	case pod.Status.Phase == corev1.PodRunning && len(pod.Spec.ReadinessGates) > 0 && holds(pod, corev1.PodReady) != gatesAreOpen(pod):
		pod = pod.DeepCopy()
		setCondition(pod, corev1.PodReady, gatesAreOpen(pod))
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	return err
}

func started(pod *corev1.Pod) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady} {
		setCondition(pod, kind, true)
	}
	setCondition(pod, corev1.PodReady, gatesAreOpen(pod))
	// virt-controller pins a migration's disk images by these digests.
	running := func(container corev1.Container) corev1.ContainerStatus {
		name, _, _ := strings.Cut(container.Image, "@")
		return corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, ImageID: name + digest, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		}
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, running(container))
	}
	for _, container := range pod.Spec.InitContainers {
		status := running(container)
		if isSidecar := container.RestartPolicy != nil; !isSidecar {
			status.Started, status.State = new(false), corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}}
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
	return pod
}

func gatesAreOpen(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool { return !holds(pod, gate.ConditionType) })
}

func holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, value bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if value {
		condition.Status = corev1.ConditionTrue
	}
	pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }), condition)
}
