// Package recommendation keeps the moves that wait for approval in RebalancePlan objects.
package recommendation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const requestTimeout = 10 * time.Second

// ErrNoCRD means that the cluster does not serve RebalancePlans.
var ErrNoCRD = errors.New("the CustomResourceDefinition of RebalancePlan is not installed; the chart and 'kubectl apply -k deploy' install it")

// Store reads and writes RebalancePlans.
type Store struct{ client dynamic.ResourceInterface }

// NewStore makes no request.
func NewStore(client dynamic.Interface) Store { return Store{client.Resource(api.Plans)} }

// List returns all plans, oldest first.
func (s Store) List(ctx context.Context) ([]*api.RebalancePlan, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := s.client.List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, ErrNoCRD
	case err != nil:
		return nil, fmt.Errorf("list RebalancePlans: %w", err)
	}
	plans := make([]*api.RebalancePlan, len(list.Items))
	for i := range list.Items {
		if plans[i], err = decode(&list.Items[i], nil); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(plans, func(a, b *api.RebalancePlan) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return plans, nil
}

func (s Store) create(ctx context.Context, moves []move.Move) (*api.RebalancePlan, error) {
	return s.write(ctx, &api.RebalancePlan{
		TypeMeta:   metav1.TypeMeta{APIVersion: plan.APIVersion, Kind: plan.Kind},
		ObjectMeta: metav1.ObjectMeta{GenerateName: "plan-", Labels: map[string]string{"app.kubernetes.io/managed-by": "virt-rebalancer"}},
		Moves:      moves,
	}, func(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return s.client.Create(ctx, object, metav1.CreateOptions{})
	})
}

// setStatus writes only over the version that was read, so that no plan is replaced just as it is approved.
func (s Store) setStatus(ctx context.Context, p api.RebalancePlan, status api.PlanStatus) (*api.RebalancePlan, error) {
	p.Status = status
	return s.write(ctx, &p, func(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return s.client.UpdateStatus(ctx, object, metav1.UpdateOptions{})
	})
}

func (s Store) write(
	ctx context.Context, p *api.RebalancePlan, send func(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error),
) (*api.RebalancePlan, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p)
	if err != nil {
		return nil, err
	}
	written, err := decode(send(ctx, &unstructured.Unstructured{Object: fields}))
	if err != nil {
		return nil, fmt.Errorf("write the RebalancePlan %s: %w", cmp.Or(p.Name, "with the new recommendation"), err)
	}
	return written, nil
}

// Delete takes a plan that is gone for deleted.
func (s Store) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := s.client.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the RebalancePlan %s: %w", name, err)
	}
	return nil
}

func decode(object *unstructured.Unstructured, err error) (*api.RebalancePlan, error) {
	if err != nil {
		return nil, err
	}
	p := &api.RebalancePlan{}
	return p, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, p)
}
