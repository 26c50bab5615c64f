package source

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

var (
	// keptDomains are those whose annotations stay, subdomains included.
	keptDomains = []string{
		"kubevirt.io", "virt-rebalancer.io", "descheduler.alpha.kubernetes.io",
		"cluster-autoscaler.kubernetes.io", "karpenter.sh",
	}
	keptAnnotations = []string{
		corev1.MirrorPodAnnotationKey, "kubernetes.io/config.source",
		"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector",
		cluster.DeleteMachineAnnotation, cluster.MachinePoolAnnotation,
	}
)

func keepsAnnotation(key string) bool {
	if key == virtv1.IgnitionAnnotation { // a guest's whole first-boot config, secrets included
		return false
	}
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains(keptAnnotations, key) || slices.ContainsFunc(keptDomains, func(kept string) bool {
		sub, ok := strings.CutSuffix(domain, kept)
		return ok && (sub == "" || strings.HasSuffix(sub, "."))
	})
}

func trimMetadata(object metav1.Object) {
	var kept map[string]string // a new map, since one that is deleted from never shrinks
	for key, value := range object.GetAnnotations() {
		if keepsAnnotation(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	object.SetAnnotations(kept)
	object.SetManagedFields(nil)
}

func trimNode(node *corev1.Node) {
	s := &node.Status
	s.Images, s.VolumesInUse, s.VolumesAttached, s.RuntimeHandlers = nil, nil, nil, nil
}

func trimPod(pod *corev1.Pod) {
	spec, status := &pod.Spec, &pod.Status
	trimContainers(spec.InitContainers)
	trimContainers(spec.Containers)
	spec.Volumes = trimPodVolumes(spec.Volumes)
	spec.EphemeralContainers, spec.ImagePullSecrets, spec.HostAliases = nil, nil, nil
	spec.SecurityContext, spec.DNSConfig = nil, nil

	trimContainerStatuses(status.InitContainerStatuses)
	trimContainerStatuses(status.ContainerStatuses)
	trimContainerStatuses(status.EphemeralContainerStatuses)
	status.PodIPs, status.HostIPs = nil, nil
}

func trimContainers(containers []corev1.Container) {
	for i, c := range containers {
		containers[i] = corev1.Container{
			Name: c.Name, Image: c.Image, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
		}
	}
}

func trimContainerStatuses(statuses []corev1.ContainerStatus) {
	for i, s := range statuses {
		for _, ended := range []*corev1.ContainerStateTerminated{s.State.Terminated, s.LastTerminationState.Terminated} {
			if ended != nil {
				ended.Message, ended.ContainerID = "", "" // the message can be the tail of a log
			}
		}
		statuses[i] = corev1.ContainerStatus{
			Name: s.Name, Ready: s.Ready, Started: s.Started, RestartCount: s.RestartCount,
			State: s.State, LastTerminationState: s.LastTerminationState,
			// The scheduler counts these while a pod is being resized.
			Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		}
	}
}

// trimPodVolumes drops those that are filled from the API server, and so are the same on any node.
func trimPodVolumes(volumes []corev1.Volume) []corev1.Volume {
	volumes = slices.DeleteFunc(volumes, func(v corev1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
	})
	for i := range volumes {
		trimPodVolume(&volumes[i].VolumeSource)
	}
	return append([]corev1.Volume(nil), volumes...)
}

// trimPodVolume empties the bulky sources, but keeps their kind.
func trimPodVolume(v *corev1.VolumeSource) {
	empty(v.FlexVolume)
	empty(v.Ephemeral) // its claim is named after the pod and the volume
	if v.CSI != nil {
		*v.CSI = corev1.CSIVolumeSource{Driver: v.CSI.Driver}
	}
}

func empty[T any](value *T) {
	if value != nil {
		*value = *new(T)
	}
}

func trimVolume(volume *corev1.PersistentVolume) {
	empty(volume.Spec.FlexVolume)
	if csi := volume.Spec.CSI; csi != nil {
		*csi = corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	volume.Spec.MountOptions = nil
}

func trimService(service *corev1.Service) {
	service.Spec, service.Status = corev1.ServiceSpec{Selector: service.Spec.Selector}, corev1.ServiceStatus{}
}

func trimVMI(vmi *cluster.VMI) {
	spec, status := &vmi.Spec, &vmi.Status
	for _, v := range spec.Volumes {
		empty(v.CloudInitNoCloud)
		empty(v.CloudInitConfigDrive)
		empty(v.DownwardAPI)
	}
	spec.Domain.Devices.Disks, spec.Domain.Firmware = nil, nil
	spec.LivenessProbe, spec.ReadinessProbe, spec.AccessCredentials, spec.DNSConfig = nil, nil, nil, nil
	status.Interfaces, status.GuestOSInfo = nil, virtv1.VirtualMachineInstanceGuestOSInfo{}
	status.VolumeStatus, status.PhaseTransitionTimestamps, status.ActivePods = nil, nil, nil
	trimMigrationState(status.MigrationState)
}

func trimMigration(migration *virtv1.VirtualMachineInstanceMigration) {
	trimMigrationState(migration.Status.MigrationState)
}

func trimMigrationState(state *virtv1.VirtualMachineInstanceMigrationState) {
	if state != nil {
		state.TargetNodeTopology, state.TargetCPUSet, state.TargetDirectMigrationNodePorts = "", nil, nil
	}
}

func trimKubeVirt(kv *virtv1.KubeVirt) {
	kv.Spec.CustomizeComponents = virtv1.CustomizeComponents{}
	kv.Status.Generations, kv.Status.ObservedDeploymentConfig, kv.Status.TargetDeploymentConfig = nil, "", ""
}
