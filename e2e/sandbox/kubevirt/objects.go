package kubevirt

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"
	virtclient "kubevirt.io/client-go/kubevirt"
	virtclientv1 "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// Objects are the clients and stores that the parts of KubeVirt share.
type Objects struct {
	Config  *rest.Config
	Kube    kubernetes.Interface
	Virt    virtclientv1.KubevirtV1Interface
	Dynamic dynamic.Interface

	Pods       reconcile.Store[*corev1.Pod]
	Nodes      reconcile.Store[*corev1.Node]
	Jobs       reconcile.Store[*batchv1.Job]
	VMIs       reconcile.Store[*virtv1.VirtualMachineInstance]
	Migrations reconcile.Store[*virtv1.VirtualMachineInstanceMigration]
}

// NewObjects connects to an API server. The caller runs the stores of pods and nodes.
func NewObjects(config *rest.Config, pods reconcile.Store[*corev1.Pod], nodes reconcile.Store[*corev1.Node]) (o *Objects, err error) {
	o = &Objects{Config: config, Pods: pods, Nodes: nodes}
	if o.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if o.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	virt, err := virtclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	o.Virt = virt.KubevirtV1()
	o.Jobs = reconcile.NewStore(o.Kube.BatchV1().RESTClient(), "jobs", &batchv1.Job{})
	o.VMIs = reconcile.NewStore(o.Virt.RESTClient(), VMIResource.Resource, &virtv1.VirtualMachineInstance{})
	o.Migrations = reconcile.NewStore(o.Virt.RESTClient(), MigrationResource.Resource, &virtv1.VirtualMachineInstanceMigration{})
	return o, pods.IndexByLabel(virtv1.CreatedByLabel)
}

// KubeVirt's resources.
var (
	VMIResource       = virtv1.GroupVersion.WithResource("virtualmachineinstances")
	MigrationResource = virtv1.GroupVersion.WithResource("virtualmachineinstancemigrations")
)

func (o *Objects) watch(ctx, life context.Context) error {
	go o.Jobs.RunWithContext(life)
	go o.VMIs.RunWithContext(life)
	go o.Migrations.RunWithContext(life)
	cache.WaitForCacheSync(ctx.Done(), o.VMIs.HasSynced, o.Migrations.HasSynced)
	return ctx.Err()
}

// Launchers returns a VMI's launcher pods, the finished ones too.
func (o *Objects) Launchers(vmi *virtv1.VirtualMachineInstance) []*corev1.Pod {
	return slices.DeleteFunc(o.Pods.WithLabel(virtv1.CreatedByLabel, string(vmi.UID)), func(pod *corev1.Pod) bool { return !IsLauncher(pod) })
}

// Launcher returns the pod in which a VMI runs, or nil.
func (o *Objects) Launcher(vmi *virtv1.VirtualMachineInstance) *corev1.Pod {
	for _, pod := range o.Launchers(vmi) {
		if pod.Spec.NodeName == vmi.Status.NodeName && !IsFinished(pod) {
			return pod
		}
	}
	return nil
}

// QueueVMs returns a queue that gets a VM whenever its VMI or a launcher changes.
func (o *Objects) QueueVMs() (reconcile.Queue, error) {
	queue := reconcile.NewQueue()
	if err := o.VMIs.OnChange(func(vmi *virtv1.VirtualMachineInstance, _ bool) { queue.Add(reconcile.Key(vmi)) }); err != nil {
		return queue, err
	}
	return queue, o.Pods.OnChange(func(pod *corev1.Pod, _ bool) {
		if IsLauncher(pod) {
			queue.Add(vmIn(pod))
		}
	})
}
