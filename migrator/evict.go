package migrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Creation times are cut to the second, and come from another clock.
const clockSlack = 2 * time.Second

// evictor evicts pods, and looks for their replacements.
type evictor struct {
	*client
	checks *checker
	events *recorder
}

func (ev *evictor) evict(ctx context.Context, r Request) (Status, error) {
	pod, err := ev.kube.CoreV1().Pods(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return Status{}, readError("the pod", err)
	}
	if sign := wellknown.SignOfVM(pod); sign != "" {
		return Status{}, refusal("a pod that serves a VM or its disks is never evicted, and this has " + sign)
	}
	if err := checkWorkload(r, pod.ObjectMeta, pod.Spec.NodeName); err != nil {
		return Status{}, err
	}
	if _, err := ev.checks.checkPlaces(ctx, r); err != nil {
		return Status{}, err
	}
	s := Status{Request: r, Started: ev.now()}
	if owner := metav1.GetControllerOf(pod); owner != nil && !podFinished(pod) {
		siblings, err := ev.podsOwnedBy(ctx, r.Namespace, owner.UID)
		if err != nil {
			return Status{}, err
		}
		s.Owner = owner.UID
		for i := range siblings {
			s.Siblings = append(s.Siblings, siblings[i].UID)
		}
	}
	if err := ev.postEviction(ctx, r); err != nil {
		return Status{}, evictionError(err)
	}
	ev.events.announceStart(ctx, s)
	if s.Owner == "" {
		s = s.with(ending{Result: Succeeded, Detail: "no replacement is expected", Time: ev.now()})
		s.First = ev.events.announceEnd(ctx, s)
	}
	return s, nil
}

func (ev *evictor) postEviction(ctx context.Context, r Request) error {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Annotations: r.Annotations},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: r.GracePeriod,
			Preconditions:      &metav1.Preconditions{UID: &r.UID},
		},
	}
	raw := ev.kube.CoreV1().RESTClient()
	if !speaksHTTP(raw) {
		return ev.kube.CoreV1().Pods(r.Namespace).EvictV1(ctx, eviction)
	}
	// The typed call obeys a budget's Retry-After ten times over, and so could block
	// for minutes and then evict on the strength of checks long out of date.
	return raw.Post().Namespace(r.Namespace).Resource("pods").Name(r.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
}

func evictionError(err error) error {
	if budget, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return refusal("a PodDisruptionBudget forbids it: " + budget.Message)
	}
	switch {
	case apierrors.IsTooManyRequests(err):
		return refusal("the eviction was turned down for now: " + err.Error())
	case apierrors.IsNotFound(err):
		return refusal("the pod is gone")
	case apierrors.IsConflict(err):
		return refusal("the pod or its budget has just changed: " + err.Error())
	}
	return fmt.Errorf("evict: %w", err)
}

func (ev *evictor) podsOwnedBy(ctx context.Context, namespace string, owner types.UID) ([]corev1.Pod, error) {
	pods, err := ev.pods(ctx, namespace, nil)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(&pod)
		return controller == nil || controller.UID != owner
	}), err
}

// candidates returns pods among which the replacement is, once there is one.
func (ev *evictor) candidates(ctx context.Context, s Status) ([]corev1.Pod, error) {
	if s.Owner != "" {
		return ev.podsOwnedBy(ctx, s.Request.Namespace, s.Owner)
	}
	pods, err := ev.pods(ctx, s.Request.Namespace, nil)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner == nil || owner.Kind+"/"+owner.Name != s.OwnerName ||
			pod.UID == s.Request.UID || pod.CreationTimestamp.Time.Before(s.Started.Add(-clockSlack))
	}), err
}

// followEviction takes one look for the evicted pod's replacement.
func (ev *evictor) followEviction(ctx context.Context, s Status) (Status, error) {
	pods, err := ev.candidates(ctx, s)
	if err != nil {
		return s, err
	}
	timeout := ev.opts.ReplacementTimeout
	if grace := s.Request.GracePeriod; grace != nil {
		timeout += time.Duration(*grace) * time.Second
	}
	node, ready := replacement(s, pods)
	if !ready && ev.opts.Clock.Since(s.Started) < timeout {
		s.Node = node
		return s, nil
	}
	e := ending{Result: Succeeded, Node: node, Time: ev.now()}
	switch {
	case node == s.Request.From && !s.Request.MayReturn:
		e.Result, e.Detail = Returned, "its replacement is on "+node+" again"
	case !ready:
		e.Result, e.Detail = NotReplaced, fmt.Sprintf("no replacement was Ready after %s", timeout)
	}
	s = s.with(e)
	s.First = ev.events.announceEnd(ctx, s)
	return s, nil
}

// replacement returns the node of a pod that the owner has made since the eviction, a Ready one if it can.
func replacement(s Status, pods []corev1.Pod) (node string, ready bool) {
	for i := range pods {
		pod := &pods[i]
		if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || slices.Contains(s.Siblings, pod.UID) {
			continue
		}
		node = pod.Spec.NodeName
		// A Job's pod may run to its end between two looks.
		if podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue || pod.Status.Phase == corev1.PodSucceeded {
			return node, true
		}
	}
	return node, false
}
