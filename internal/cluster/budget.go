package cluster

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Budget is a PodDisruptionBudget.
type Budget struct {
	Name string
	// Allowed is how many evictions it permits now.
	Allowed int
	// Healthy counts its Ready pods.
	Healthy int32
	// Frees is set if it will permit one once all its pods are Ready.
	Frees bool
	// Operated is set if it has an owner, which may change it.
	Operated bool

	selector labels.Selector
	// sparesUnready is set if a pod that is not Ready may go without drawing on it.
	sparesUnready bool
}

// Budgets returns the budgets that guard the workload's eviction. None guards a migration.
func (w *Workload) Budgets() []*Budget {
	if w.VM != nil {
		return nil
	}
	var budgets []*Budget
	for _, budget := range w.Namespace.Budgets {
		if budget.selector.Matches(labels.Set(w.Pod.Labels)) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

// DrawsOn returns the budgets that the Eviction API would ask before it lets the pod go. It refuses where there are several.
func (w *Workload) DrawsOn() []*Budget {
	if w.Finished || w.Pod.Status.Phase == corev1.PodPending {
		return nil
	}
	budgets := w.Budgets()
	if len(budgets) == 1 && !w.Ready && budgets[0].sparesUnready {
		return nil
	}
	return budgets
}

func (x *namespaceIndex) addBudgets(budgets []*policyv1.PodDisruptionBudget) {
	for _, obj := range object.SortedByName(budgets) {
		selector, err := metav1.LabelSelectorAsSelector(obj.Spec.Selector)
		if err != nil {
			continue // the Eviction API passes over it too
		}
		budget := &Budget{Name: obj.Name, Healthy: obj.Status.CurrentHealthy, Frees: obj.Status.DesiredHealthy < obj.Status.ExpectedPods, Operated: len(obj.OwnerReferences) > 0, selector: selector}
		budget.sparesUnready = valueOr(obj.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow ||
			(obj.Status.DesiredHealthy > 0 && obj.Status.CurrentHealthy >= obj.Status.DesiredHealthy)
		if obj.Status.ObservedGeneration >= obj.Generation {
			budget.Allowed = int(obj.Status.DisruptionsAllowed)
		}
		ns := x.get(obj.Namespace)
		ns.Budgets = append(ns.Budgets, budget)
	}
}
