package migrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Creation times are cut to the second, and the API server's time is known only to about two.
const clockSlack = 3 * time.Second

// evictor evicts pods, and looks for their replacements.
type evictor struct {
	*client
	checks *checker
	events *recorder
	finder *podFinder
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
	if owner := metav1.GetControllerOf(pod); owner != nil && !podFinished(pod) && !r.WaitsForHost {
		s.Owner, s.OwnerName = owner.UID, ownerName(owner)
		siblings, err := ev.finder.find(ctx, s, true)
		if err != nil {
			return Status{}, err
		}
		for i := range siblings {
			s.Siblings = append(s.Siblings, siblings[i].UID)
		}
	}
	if err := ev.ensureEvicted(ctx, r); err != nil {
		return Status{}, evictionError(err)
	}
	ev.events.announceStart(ctx, s)
	if s.Owner == "" {
		detail := "no replacement is expected"
		if r.WaitsForHost {
			detail += " until " + r.From + " is back"
		}
		s = s.with(ending{Result: Succeeded, Detail: detail, Time: ev.now()})
		s.First = ev.events.announceEnd(ctx, s)
	}
	return s, nil
}

// ensureEvicted outlasts a passing fault of the API server. An eviction whose answer
// was lost may have gone through, so it looks at the pod before it asks again.
func (ev *evictor) ensureEvicted(ctx context.Context, r Request) error {
	err := ev.postEviction(ctx, r)
	for _, pause := range evictionPauses {
		if !inDoubt(err) {
			break
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
		pod, getErr := ev.kube.CoreV1().Pods(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(getErr), getErr == nil && (pod.UID != r.UID || pod.DeletionTimestamp != nil):
			return nil
		case getErr != nil:
			return err
		}
		err = ev.postEviction(ctx, r)
	}
	return err
}

// evictionPauses are short, because an eviction acts on checks that were made just before it.
var evictionPauses = []time.Duration{100 * time.Millisecond, 400 * time.Millisecond}

// inDoubt holds for an error that does not say whether the request was carried out.
func inDoubt(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.ErrStatus.Code >= http.StatusBadGateway && status.ErrStatus.Code <= http.StatusGatewayTimeout
	}
	return err != nil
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

// followEviction takes one look for the evicted pod's replacement.
func (ev *evictor) followEviction(ctx context.Context, s Status) (Status, error) {
	timeout := ev.opts.ReplacementTimeout
	if grace := s.Request.GracePeriod; grace != nil {
		timeout += time.Duration(*grace) * time.Second
	}
	overdue := ev.opts.Clock.Since(s.Started) >= timeout
	pods, err := ev.finder.find(ctx, s, overdue)
	if err != nil {
		return s, err
	}
	node, ready := replacement(s, pods)
	if !ready && !overdue {
		s.Node = cmp.Or(node, s.Node)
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

// predatedBy reports whether the owner had the pod before the eviction.
func (s Status) predatedBy(pod *corev1.Pod) bool {
	if s.Owner != "" {
		return slices.Contains(s.Siblings, pod.UID)
	}
	return pod.UID == s.Request.UID || pod.CreationTimestamp.Time.Before(s.Started.Add(-clockSlack))
}

// replacement returns the node of a pod that the owner has made since the eviction, a Ready one if it can.
func replacement(s Status, pods []corev1.Pod) (node string, ready bool) {
	for i := range pods {
		pod := &pods[i]
		if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || s.predatedBy(pod) {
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
