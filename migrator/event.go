package migrator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

const component = "virt-rebalancer"

// recorder writes the Events of moves.
type recorder struct{ *client }

func (rec *recorder) announceStart(ctx context.Context, s Status) {
	r := s.Request
	message := "Evicted from " + r.From
	if r.Action == Migrate {
		message = fmt.Sprintf("Migration %s from %s to %s", s.Migration, r.From, cmp.Or(r.To, "any node"))
	}
	if r.Goal != "" {
		message += " for the goal " + r.Goal
	}
	if r.Reason != "" {
		message += ": " + r.Reason
	}
	rec.announce(ctx, s, corev1.EventTypeNormal, "RebalanceStarted", message)
}

// announceEnd returns false if the end has been announced before.
func (rec *recorder) announceEnd(ctx context.Context, s Status) bool {
	kind := corev1.EventTypeWarning
	if s.Result == Succeeded {
		kind = corev1.EventTypeNormal
	}
	message := "The move from " + s.Request.From
	if s.Node != "" {
		message += " to " + s.Node
	}
	message += " ended as " + string(s.Result)
	if s.Detail != "" {
		message += ": " + s.Detail
	}
	return rec.announce(ctx, s, kind, "Rebalance"+string(s.Result), message)
}

// announce writes an Event on the workload, and returns false if it was there already.
// Other errors are dropped: a move must not fail for want of an Event.
func (rec *recorder) announce(ctx context.Context, s Status, kind, reason, message string) bool {
	r := s.Request
	subject := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: r.Namespace, Name: r.Name, UID: r.UID}
	if r.Action == Migrate {
		subject.APIVersion, subject.Kind = virtv1.VirtualMachineInstanceGroupVersionKind.ToAPIVersionAndKind()
	}
	// A move's start and its end have one name each, so the API server refuses a repeat
	// even where no object is left to bear a mark.
	id := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%t", r.UID, s.Migration, s.Done()))
	now := metav1.NewTime(rec.now())
	ctx, cancel := afterthought(ctx)
	defer cancel()
	_, err := rec.kube.CoreV1().Events(r.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: r.Namespace, Name: fmt.Sprintf("%s.%x", component, id[:12])},
		InvolvedObject: subject,
		Type:           kind, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return !apierrors.IsAlreadyExists(err)
}
