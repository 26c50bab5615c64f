package sim

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

func (wl *workload) finished() bool {
	return wl.pod.Status.Phase == corev1.PodFailed || wl.pod.Status.Phase == corev1.PodSucceeded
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
