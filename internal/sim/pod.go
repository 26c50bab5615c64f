package sim

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// pod is an unfinished pod. Its host is nil until it is scheduled.
type pod struct {
	*corev1.Pod
	// asRead is nil until the pod is listed, and after each edit.
	asRead   *object.Pod
	owner    *workload
	host     *host
	requests amounts
	ready    bool
	// expected is where an unscheduled pod is meant to go.
	expected *host
}

// amounts are resources, in thousandths.
type amounts map[corev1.ResourceName]int64

func newPod(p *corev1.Pod, owner *workload) *pod {
	p.Status.Phase = corev1.PodPending
	requests := amounts{corev1.ResourcePods: 1000}
	for name, quantity := range p.Spec.Containers[0].Resources.Requests {
		requests[name] = quantity.MilliValue()
	}
	return &pod{Pod: p, owner: owner, requests: requests}
}

func (p *pod) requestedGiB() float64 { return float64(p.requests[corev1.ResourceMemory]/1000) / gib }

// edit replaces the API object with a changed copy.
func (p *pod) edit(change func(*corev1.Pod)) {
	p.Pod, p.asRead = p.DeepCopy(), nil
	change(p.Pod)
}

func (p *pod) read() *object.Pod {
	if p.asRead == nil {
		p.asRead = object.NewPod(p.Pod)
	}
	return p.asRead
}

func (p *pod) bind(h *host) {
	p.host = h
	p.edit(func(p *corev1.Pod) { p.Spec.NodeName = h.Name })
}

func (p *pod) run(since metav1.Time) {
	p.ready = true
	p.edit(func(p *corev1.Pod) {
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &since, Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: since},
		}}
	})
}

// finish leaves the pod lying around, as KubeVirt does with launchers.
func (p *pod) finish(phase corev1.PodPhase) {
	p.edit(func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: phase} })
	p.owner.finishedPods = append(p.owner.finishedPods, p.read())
}

// report gives a pod that has started the described status.
func (p *pod) report(s Status) {
	if s == (Status{}) {
		return
	}
	phase := cmp.Or(s.Phase, corev1.PodRunning)
	p.ready = phase == corev1.PodRunning && s.Waiting == ""
	main := corev1.ContainerStatus{Name: "main", Ready: p.ready, RestartCount: s.Restarts}
	switch phase {
	case corev1.PodFailed:
		main.State = exited("Error", cmp.Or(s.ExitCode, 1))
	case corev1.PodSucceeded:
		main.State = exited("Completed", 0)
	default:
		if p.ready {
			main.State.Running = &corev1.ContainerStateRunning{StartedAt: p.CreationTimestamp}
		} else {
			main.State.Waiting = &corev1.ContainerStateWaiting{Reason: cmp.Or(s.Waiting, "ContainerCreating")}
		}
	}
	p.edit(func(object *corev1.Pod) {
		status := &object.Status
		status.Phase, status.Reason, status.ContainerStatuses = phase, s.Reason, []corev1.ContainerStatus{main}
		if !p.ready {
			status.Conditions[0].Status = corev1.ConditionFalse
		}
		if s.InitRestarts > 0 {
			object.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "init"}}
			status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "init", RestartCount: s.InitRestarts, State: exited("Completed", 0)}}
		}
	})
}

func exited(reason string, code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code}}
}
