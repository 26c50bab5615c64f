package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// The controller's Lease says in an annotation what its holder is doing.
const (
	LeaseName       = "virt-rebalancer"
	StateAnnotation = "virt-rebalancer.io/state"
	StateActing     = "Acting"
)

// ActingController names our controller if it is moving workloads, and is otherwise empty.
// One whose Lease has run out, or that we may not see, is not acting.
func (l *Live) ActingController(ctx context.Context, namespace string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	lease, err := l.clients.Kube.CoordinationV1().Leases(namespace).Get(ctx, LeaseName, metav1.GetOptions{})
	switch {
	case l.outOfSight("Lease "+namespace, err):
		return "", nil
	case err != nil:
		return "", l.explain("get Lease "+namespace+"/"+LeaseName, err)
	}
	if lease.Annotations[StateAnnotation] != StateActing {
		return "", nil
	}
	return lock.Holder(lease, l.clients.Now()), nil
}
