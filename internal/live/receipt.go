package live

import (
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const component = "virt-rebalancer"

// announcingMover is a mover that is a cycle.Announcer too.
type announcingMover struct {
	*mover
	events corev1client.EventsGetter
}

// Announce writes the receipt as an Event on the workload. Its name is the move's own, so the API server refuses a repeat.
func (a announcingMover) Announce(ctx context.Context, r move.Record) error {
	subject := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: r.Namespace, Name: r.Name, UID: r.UID}
	if r.Action == move.Migrate {
		subject.APIVersion, subject.Kind = virtv1.VirtualMachineInstanceGroupVersionKind.ToAPIVersionAndKind()
	}
	id, at := sha256.Sum256(fmt.Appendf(nil, "%s/%s/receipt", r.UID, r.Migration)), metav1.NewTime(r.Receipt.Measured)
	_, err := a.events.Events(r.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: r.Namespace, Name: fmt.Sprintf("%s.%x", component, id[:12])},
		InvolvedObject: subject,
		Type:           corev1.EventTypeNormal, Reason: "RebalanceReceipt", Message: r.DescribeReceipt(),
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: at, LastTimestamp: at, Count: 1,
	}, metav1.CreateOptions{})
	if err == nil || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return fmt.Errorf("write the receipt of %s/%s as an Event: %w", r.Namespace, r.Name, err)
}
