package model

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

const attachmentApp = "hotplug-disk"

// claimOf returns no name for a volume that needs no claim.
func claimOf(volume virtv1.Volume) (name string, hotplugged bool) {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName, volume.PersistentVolumeClaim.Hotpluggable
	case volume.DataVolume != nil:
		return volume.DataVolume.Name, volume.DataVolume.Hotpluggable
	}
	return "", false
}

// claims returns the claims of a VMI's launcher, or those of its attachment pod.
func claims(vmi *virtv1.VirtualMachineInstance, hotplugged bool) []corev1.Volume {
	var volumes []corev1.Volume
	for _, volume := range vmi.Spec.Volumes {
		if name, hot := claimOf(volume); name != "" && hot == hotplugged {
			volumes = append(volumes, claimVolume(volume.Name, name))
		}
	}
	return volumes
}

func claimVolume(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

// syncVolumes shows a VMI's claims in its status, and keeps an attachment pod beside its launcher only.
func (c *vmiController) syncVolumes(ctx context.Context, vmi *virtv1.VirtualMachineInstance, launcher *corev1.Pod) error {
	attachment, err := c.api.attach(ctx, vmi, launcher, c.config.launcherImage())
	for _, pod := range c.api.Launchers(vmi) {
		if kubevirt.IsFinished(pod) {
			err = errors.Join(err, c.api.deletePod(ctx, c.api.Pods.Get(attachmentOf(pod))))
		}
	}
	for _, volume := range vmi.Spec.Volumes {
		err = errors.Join(err, c.showVolume(ctx, vmi, volume, attachment))
	}
	return err
}

func (c *vmiController) showVolume(ctx context.Context, vmi *virtv1.VirtualMachineInstance, volume virtv1.Volume, attachment *corev1.Pod) error {
	name, hotplugged := claimOf(volume)
	if name == "" {
		return nil
	}
	i := slices.IndexFunc(vmi.Status.VolumeStatus, func(s virtv1.VolumeStatus) bool { return s.Name == volume.Name })
	if i < 0 {
		claim, err := c.api.Kube.CoreV1().PersistentVolumeClaims(vmi.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return reconcile.IgnoreNotFound(err)
		}
		i = len(vmi.Status.VolumeStatus)
		vmi.Status.VolumeStatus = append(vmi.Status.VolumeStatus, claimStatus(volume.Name, claim))
	}
	switch status := &vmi.Status.VolumeStatus[i]; {
	case !hotplugged:
	case !kubevirt.IsUp(attachment):
		c.queue.AddAfter(reconcile.Key(vmi), reconcile.Tick)
	default:
		status.Phase = cmp.Or(status.Phase, virtv1.HotplugVolumeAttachedToNode)
		status.HotplugVolume = &virtv1.HotplugVolumeStatus{AttachPodName: attachment.Name, AttachPodUID: attachment.UID}
	}
	return nil
}

func claimStatus(volume string, claim *corev1.PersistentVolumeClaim) virtv1.VolumeStatus {
	return virtv1.VolumeStatus{Name: volume, PersistentVolumeClaimInfo: &virtv1.PersistentVolumeClaimInfo{ClaimName: claim.Name, AccessModes: claim.Spec.AccessModes}}
}

func attachmentOf(launcher *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: launcher.Namespace, Name: "hp-volume-" + string(launcher.UID[:5])}
}

// attach returns the pod that brings the hotplugged claims to a launcher's node. Until one has
// been seen it returns nil, and creates it if the VMI needs one.
func (api *client) attach(ctx context.Context, vmi *virtv1.VirtualMachineInstance, launcher *corev1.Pod, image string) (*corev1.Pod, error) {
	key, volumes := attachmentOf(launcher), claims(vmi, true)
	if pod := api.Pods.Get(key); pod != nil || len(volumes) == 0 {
		return pod, nil
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: key.Name, Labels: labels.Set{virtv1.AppLabel: attachmentApp},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(launcher, corev1.SchemeGroupVersion.WithKind("Pod"))},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: attachmentApp, Image: image, Resources: helperResources("10m", "2M", "100m", "80M", false)}},
			Volumes:    volumes, Affinity: &corev1.Affinity{},
			Tolerations: append(slices.Clone(launcher.Spec.Tolerations),
				corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}),
		},
	}
	if job, isTarget := launcher.Labels[virtv1.MigrationJobLabel]; isTarget {
		pod.Labels[virtv1.MigrationJobLabel] = job
	}
	require(pod.Spec.Affinity, corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{launcher.Spec.NodeName}})
	if _, err := api.Kube.CoreV1().Pods(key.Namespace).Create(ctx, pod, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	return nil, nil
}
