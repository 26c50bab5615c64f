package kubevirt

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// recovery plays the Job by which the real virt-controller asks whether an interrupted migration had already
// moved a guest's TPM or EFI state. The modelled virt-handler reports every copy that ends, so the answer is no.
type recovery struct{ objects *Objects }

func (r recovery) watch() (reconcile.Queue, error) {
	queue := reconcile.NewQueue()
	return queue, r.objects.Jobs.OnChange(func(job *batchv1.Job, _ bool) {
		if owner := metav1.GetControllerOf(job); owner != nil && owner.Kind == virtv1.VirtualMachineInstanceMigrationGroupVersionKind.Kind {
			queue.Add(reconcile.Key(job))
		}
	})
}

func (r recovery) sync(ctx context.Context, key types.NamespacedName) error {
	job := r.objects.Jobs.Get(key).DeepCopy()
	if job == nil || len(job.Status.Conditions) > 0 {
		return nil
	}
	job.Status.StartTime, job.Status.Failed = new(metav1.Now()), 1
	for _, kind := range []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonPodFailurePolicy})
	}
	_, err := r.objects.Kube.BatchV1().Jobs(key.Namespace).UpdateStatus(ctx, job, metav1.UpdateOptions{})
	return err
}
