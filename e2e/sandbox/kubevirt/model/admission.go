package model

import (
	"context"
	"encoding/json"
	"net/http"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

// admitter plays the admission webhooks of virt-api.
type admitter struct {
	api *client
}

// hooks are in the order of their registration. The sandbox waits for the last one to work.
func (a *admitter) hooks() []webhook.Hook {
	migrations := kubevirt.MigrationResource.GroupResource()
	return []webhook.Hook{
		{Name: "migrations-mutator.kubevirt.io", Mutating: true, Operation: registrationv1.Create, Resource: migrations, Admit: mutateMigration},
		{Name: "virt-launcher-eviction-interceptor.kubevirt.io", Operation: registrationv1.Create, Resource: corev1.Resource("pods/eviction"), Admit: a.admitEviction},
		{Name: "migration-create-validator.kubevirt.io", Operation: registrationv1.Create, Resource: migrations, Admit: a.validateMigration},
	}
}

func mutateMigration(_ context.Context, r *webhook.Request) (*webhook.Response, error) {
	var migration virtv1.VirtualMachineInstanceMigration
	if err := json.Unmarshal(r.Object.Raw, &migration); err != nil {
		return nil, err
	}
	return webhook.Set(
		webhook.Field{Path: "/metadata/labels", Value: labels.Merge(migration.Labels, labels.Set{virtv1.MigrationSelectorLabel: migration.Spec.VMIName})},
		webhook.Field{Path: "/metadata/finalizers", Value: append(migration.Finalizers, virtv1.VirtualMachineInstanceMigrationFinalizer)},
	)
}

// validateMigration gives no reason with a 400, as KubeVirt does not: only the message tells
// refusals apart.
func (a *admitter) validateMigration(ctx context.Context, r *webhook.Request) (*webhook.Response, error) {
	var migration struct {
		Spec struct{ VMIName, Priority string }
	}
	if err := json.Unmarshal(r.Object.Raw, &migration); err != nil {
		return nil, err
	}
	if migration.Spec.Priority != "" {
		refusal := webhook.Refuse(http.StatusUnprocessableEntity, "only virt-controller is allowed to set priority")
		refusal.Result.Reason = metav1.StatusReasonInvalid
		return refusal, nil
	}
	name := migration.Spec.VMIName
	vmi, err := a.api.Virt.VirtualMachineInstances(r.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return webhook.Refuse(http.StatusBadRequest, "the VMI \"%s/%s\" does not exist", r.Namespace, name), nil
	case err != nil:
		return nil, err
	case vmi.IsFinal():
		return webhook.Refuse(http.StatusBadRequest, "Cannot migrate VMI in finalized state."), nil
	}
	for _, c := range vmi.Status.Conditions {
		if c.Type == virtv1.VirtualMachineInstanceIsMigratable && c.Status == corev1.ConditionFalse {
			return webhook.Refuse(http.StatusBadRequest, "Cannot migrate VMI, Reason: %s, Message: %s", c.Reason, c.Message), nil
		}
	}
	others, err := a.api.Virt.VirtualMachineInstanceMigrations(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: virtv1.MigrationSelectorLabel + "=" + name})
	if err != nil {
		return nil, err
	}
	for _, other := range others.Items {
		if !other.IsFinal() {
			return webhook.Refuse(http.StatusBadRequest, "in-flight migration detected: %s is not finished", other.UID), nil
		}
	}
	return webhook.Allow(), nil
}

func (a *admitter) admitEviction(ctx context.Context, r *webhook.Request) (*webhook.Response, error) {
	pod, err := a.api.Kube.CoreV1().Pods(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return webhook.Allow(), reconcile.IgnoreNotFound(err)
	case pod.Labels[virtv1.AppLabel] == attachmentApp:
		if owner := a.api.Pods.Get(types.NamespacedName{Namespace: pod.Namespace, Name: pod.OwnerReferences[0].Name}); kubevirt.IsUp(owner) {
			return webhook.Refuse(http.StatusTooManyRequests, "cannot evict hotplug pod %s while its VM runs", pod.Name), nil
		}
	case kubevirt.IsLauncher(pod) && !kubevirt.IsFinished(pod):
		return a.admitLauncherEviction(ctx, pod, ptr.Deref(r.DryRun, false))
	}
	return webhook.Allow(), nil
}

func (a *admitter) admitLauncherEviction(ctx context.Context, pod *corev1.Pod, dryRun bool) (*webhook.Response, error) {
	vmis := a.api.Virt.VirtualMachineInstances(pod.Namespace)
	vmi, err := vmis.Get(ctx, pod.Annotations[virtv1.DomainAnnotation], metav1.GetOptions{})
	if err != nil {
		return webhook.Refuse(http.StatusTooManyRequests, "the VMI cannot be read: %v", err), nil
	}
	switch strategy := evictionStrategy(vmi); {
	case strategy == virtv1.EvictionStrategyNone, strategy == virtv1.EvictionStrategyLiveMigrateIfPossible && !vmi.IsMigratable():
		return webhook.Allow(), nil
	case strategy == virtv1.EvictionStrategyLiveMigrate && !vmi.IsMigratable():
		return webhook.Refuse(http.StatusTooManyRequests, "VMI %s has an eviction strategy but is not live-migratable", vmi.Name), nil
	case vmi.Status.NodeName != pod.Spec.NodeName && !vmi.IsMarkedForEviction():
		return webhook.Refuse(http.StatusTooManyRequests, "Eviction request for target Pod"), nil
	case !dryRun && !vmi.IsMarkedForEviction():
		err = a.api.updateVMI(ctx, reconcile.Key(vmi), func(vmi *virtv1.VirtualMachineInstance) { vmi.Status.EvacuationNodeName = pod.Spec.NodeName })
	}
	return webhook.Refuse(http.StatusTooManyRequests, "Eviction triggered evacuation of VMI %q", reconcile.Key(vmi)), err
}

func evictionStrategy(vmi *virtv1.VirtualMachineInstance) virtv1.EvictionStrategy {
	return ptr.Deref(vmi.Spec.EvictionStrategy, virtv1.EvictionStrategyNone)
}
