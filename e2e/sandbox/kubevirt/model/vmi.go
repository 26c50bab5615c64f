package model

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// vmiController plays the controllers of VMs and VMIs.
type vmiController struct {
	api    *client
	config *clusterConfig

	vms   reconcile.Store[*virtv1.VirtualMachine]
	queue reconcile.Queue
}

// watch queues a VM whenever it, its VMI or a launcher changes.
func (c *vmiController) watch() (err error) {
	if c.queue, err = c.api.QueueVMs(); err != nil {
		return err
	}
	return c.vms.OnChange(func(vm *virtv1.VirtualMachine, _ bool) { c.queue.Add(reconcile.Key(vm)) })
}

func (c *vmiController) queueAll() {
	for _, vmi := range c.api.VMIs.List() {
		c.queue.Add(reconcile.Key(vmi))
	}
}

// sync keeps a VMI in step with its VM and its pods.
func (c *vmiController) sync(ctx context.Context, key types.NamespacedName) error {
	vmi := c.api.VMIs.Get(key)
	if vmi == nil {
		return nil
	}
	if vmi.DeletionTimestamp != nil {
		return c.remove(ctx, vmi)
	}
	if vmi.IsScheduling() {
		return c.handOver(ctx, vmi)
	}
	launcher := c.api.Launcher(vmi)
	if !vmi.IsRunning() || !kubevirt.IsUp(launcher) {
		return nil
	}
	updated := vmi.DeepCopy()
	c.followTemplate(updated)
	c.noteImage(updated, launcher)
	notePause(updated)
	if err := c.syncVolumes(ctx, updated, launcher); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(vmi, updated) {
		_, err := c.api.Virt.VirtualMachineInstances(vmi.Namespace).Update(ctx, updated, metav1.UpdateOptions{})
		return err
	}
	return c.syncLauncher(ctx, vmi, launcher)
}

// handOver gives a VMI to the virt-handler of the node on which its launcher has come up.
func (c *vmiController) handOver(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	pods := c.api.Launchers(vmi)
	up := slices.IndexFunc(pods, kubevirt.IsUp)
	if up < 0 {
		return nil
	}
	vmi, host := vmi.DeepCopy(), pods[up].Spec.NodeName
	metav1.SetMetaDataLabel(&vmi.ObjectMeta, virtv1.NodeNameLabel, host)
	vmi.Status.Phase, vmi.Status.NodeName = virtv1.Scheduled, host
	_, err := c.api.Virt.VirtualMachineInstances(vmi.Namespace).Update(ctx, vmi, metav1.UpdateOptions{})
	return err
}

func (c *vmiController) noteImage(vmi *virtv1.VirtualMachineInstance, launcher *corev1.Pod) {
	vmi.Status.LauncherContainerImageVersion = launcher.Spec.Containers[0].Image
	delete(vmi.Labels, virtv1.OutdatedLauncherImageLabel)
	if vmi.Status.LauncherContainerImageVersion != c.config.launcherImage() {
		vmi.Labels[virtv1.OutdatedLauncherImageLabel] = ""
	}
}

// notePause takes a shortcut past the readiness gate, which a first launcher lacks: a paused VM is not Ready.
func notePause(vmi *virtv1.VirtualMachineInstance) {
	ready := corev1.ConditionTrue
	if kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstancePaused) {
		ready = corev1.ConditionFalse
	}
	for i, c := range vmi.Status.Conditions {
		if c.Type == virtv1.VirtualMachineInstanceReady {
			vmi.Status.Conditions[i].Status = ready
		}
	}
}

// syncLauncher adopts a target pod once the guest has arrived in it.
func (c *vmiController) syncLauncher(ctx context.Context, vmi *virtv1.VirtualMachineInstance, pod *corev1.Pod) (err error) {
	pods, updated := c.api.Kube.CoreV1().Pods(pod.Namespace), pod.DeepCopy()
	for _, label := range []string{virtv1.NodeNameLabel, virtv1.OutdatedLauncherImageLabel} {
		delete(updated.Labels, label)
		if value, ok := vmi.Labels[label]; ok {
			updated.Labels[label] = value
		}
	}
	switch {
	case !equality.Semantic.DeepEqual(pod.Labels, updated.Labels):
		_, err = pods.Update(ctx, updated, metav1.UpdateOptions{})
	case len(pod.Spec.ReadinessGates) > 0 && !slices.ContainsFunc(pod.Status.Conditions, func(cond corev1.PodCondition) bool { return cond.Type == virtv1.VirtualMachineUnpaused }):
		updated.Status.Conditions = append(updated.Status.Conditions, corev1.PodCondition{Type: virtv1.VirtualMachineUnpaused, Status: corev1.ConditionTrue})
		_, err = pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	}
	return err
}

// remove deletes the pods of a deleted VMI, and releases it once it has ended.
func (c *vmiController) remove(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (err error) {
	pods := c.api.Launchers(vmi)
	for _, pod := range pods {
		err = errors.Join(err, c.api.deletePod(ctx, pod))
	}
	if len(pods) > 0 || !vmi.IsFinal() {
		return err
	}
	return c.api.updateVMI(ctx, reconcile.Key(vmi), func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Finalizers = slices.DeleteFunc(vmi.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceFinalizer })
	})
}
