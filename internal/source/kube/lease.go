package kube

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// The controller's Lease says in an annotation what its holder is doing.
const (
	LeaseName       = "virt-rebalancer"
	StateAnnotation = "virt-rebalancer.io/state"
	StateActing     = "Acting"
	StateManual     = "Manual"
	StatePaused     = "Paused"
	// StatusAnnotation holds an api.PolicyStatus, so that the status can be read without the CRD.
	StatusAnnotation = "virt-rebalancer.io/status"
)

// Controller is virt-rebalancer's controller, as its Lease shows it. It is zero if none is running.
type Controller struct {
	Identity string
	Status   api.PolicyStatus
}

// Acting reports whether it is moving workloads, with or without approval.
func (c Controller) Acting() bool {
	return c.Status.State == StateActing || c.Status.State == StateManual
}

// Controller reads the Lease. One that has run out shows no controller.
func (l *Live) Controller(ctx context.Context, namespace string) (c Controller, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	lease, err := l.clients.Kube.CoordinationV1().Leases(namespace).Get(ctx, LeaseName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return c, nil
	case err != nil:
		return c, l.explain("get Lease "+namespace+"/"+LeaseName, err)
	}
	if c.Identity = lock.Holder(lease, l.clients.Now()); c.Identity != "" {
		_ = json.Unmarshal([]byte(lease.Annotations[StatusAnnotation]), &c.Status) // an earlier release tells only its state
		c.Status.State = lease.Annotations[StateAnnotation]
	}
	return c, nil
}

// VisibleController is Controller for a user who may lack the right to the Lease, and then sees none.
func (l *Live) VisibleController(ctx context.Context, namespace string) (Controller, error) {
	c, err := l.Controller(ctx, namespace)
	if l.outOfSight("Lease "+namespace, err) {
		return Controller{}, nil
	}
	return c, err
}

// ActingController names the controller if it is visible and acting, and is otherwise empty.
func (l *Live) ActingController(ctx context.Context, namespace string) (string, error) {
	c, err := l.VisibleController(ctx, namespace)
	if !c.Acting() {
		return "", err
	}
	return c.Identity, nil
}
