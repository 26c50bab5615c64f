package sandbox

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// AppLabel names the Deployment of a pod.
const AppLabel = "app"

// Deployment is ordinary pods, which the real controllers replace and the real scheduler then
// places. The first ones are named NAME-first-0, NAME-first-1 and so on.
type Deployment struct {
	Namespace string // "default" by default
	Name      string
	Hosts     []string            // one replica starts on each entry
	Requests  corev1.ResourceList // 100m and 256Mi by default
	Use       Use                 // of each replica, replacements too
	Labels    map[string]string
	Budget    *policyv1.PodDisruptionBudgetSpec // see MaxUnavailable and MinAvailable
	// Mutate has the last word on the template.
	Mutate func(*corev1.PodTemplateSpec)
}

// MaxUnavailable is a Deployment's budget that lets n pods be down at once.
func MaxUnavailable(n int32) *policyv1.PodDisruptionBudgetSpec {
	return &policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(n))}
}

// MinAvailable is a Deployment's budget that keeps n pods up.
func MinAvailable(n int32) *policyv1.PodDisruptionBudgetSpec {
	return &policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(n))}
}

// Key names the Deployment to the load model.
func (d Deployment) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(d.Namespace, metav1.NamespaceDefault), Name: d.Name}
}

func (d Deployment) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.Key().Namespace, Name: d.Name}
}

func (d Deployment) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: labels.Set{AppLabel: d.Name}}
}

func (d Deployment) template() corev1.PodTemplateSpec {
	requests := d.Requests.DeepCopy()
	if requests == nil {
		requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	}
	d.Use.Memory = cmp.Or(d.Use.Memory, requests.Memory().Value()/2)
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      labels.Merge(d.Labels, labels.Set{AppLabel: d.Name}),
			Annotations: map[string]string{useAnnotation: encode(d.Use)},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
	if d.Mutate != nil {
		d.Mutate(&template)
	}
	return template
}

func (d Deployment) replicaSet() *appsv1.ReplicaSet {
	const hash = "first"
	set := &appsv1.ReplicaSet{ObjectMeta: d.meta(), Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(len(d.Hosts))), Selector: d.selector(), Template: d.template(),
	}}
	set.Name += "-" + hash
	set.Labels = set.Spec.Template.Labels
	set.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	set.Spec.Selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	return set
}

// addDeployment builds from the bottom up, each owner once what it is to adopt is known, so
// that no controller makes a pod of its own and the test alone decides the start.
func (cr *creator) addDeployment(ctx context.Context, d Deployment) error {
	set := d.replicaSet()
	if err := cr.addReplicaSet(ctx, set, d.Hosts); err != nil {
		return err
	}
	deployments := cr.kube.AppsV1().Deployments(set.Namespace)
	deployment := &appsv1.Deployment{ObjectMeta: d.meta(), Spec: appsv1.DeploymentSpec{Replicas: set.Spec.Replicas, Selector: d.selector(), Template: d.template()}}
	if _, err := deployments.Create(ctx, deployment, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := reconcile.Await(ctx, "Deployment "+d.Name, func(ctx context.Context) (bool, error) {
		got, err := deployments.Get(ctx, d.Name, metav1.GetOptions{})
		return err == nil && got.Status.UpdatedReplicas == *set.Spec.Replicas, err
	})
	if err != nil || d.Budget == nil {
		return err
	}
	budgets := cr.kube.PolicyV1().PodDisruptionBudgets(set.Namespace)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: d.meta(), Spec: *d.Budget}
	budget.Spec.Selector = cmp.Or(budget.Spec.Selector, d.selector())
	if _, err := budgets.Create(ctx, budget, metav1.CreateOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "the budget of "+d.Name, func(ctx context.Context) (bool, error) {
		got, err := budgets.Get(ctx, d.Name, metav1.GetOptions{})
		return err == nil && got.Status.ObservedGeneration > 0, err
	})
}

func (cr *creator) addReplicaSet(ctx context.Context, set *appsv1.ReplicaSet, hosts []string) error {
	var pods []*corev1.Pod
	for i, host := range hosts {
		pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
		pod.Namespace, pod.Name, pod.Spec.NodeName = set.Namespace, fmt.Sprintf("%s-%d", set.Name, i), host
		pods = append(pods, pod)
	}
	if err := inParallel(ctx, pods, cr.addPod); err != nil {
		return err
	}
	sets := cr.kube.AppsV1().ReplicaSets(set.Namespace)
	if _, err := sets.Create(ctx, set, metav1.CreateOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "ReplicaSet "+set.Name, func(ctx context.Context) (bool, error) {
		got, err := sets.Get(ctx, set.Name, metav1.GetOptions{})
		return err == nil && got.Status.ReadyReplicas == *set.Spec.Replicas && got.Status.Replicas == *set.Spec.Replicas, err
	})
}
