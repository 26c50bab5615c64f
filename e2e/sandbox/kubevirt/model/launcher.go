package model

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// renderer makes launcher pods, as virt-controller's template service does.
type renderer struct {
	config *clusterConfig
}

// launcher makes a pod from the VMI and the configuration as they are now, so nothing that
// an earlier pod had carries over. The name's suffix comes from cause, so a retry makes no second pod.
func (r *renderer) launcher(vmi *virtv1.VirtualMachineInstance, cause types.UID, quotas []corev1.ResourceQuota, stateClaim string) *corev1.Pod {
	vmi, image := vmi.DeepCopy(), r.config.launcherImage()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: vmi.Namespace,
			Name:      "virt-launcher-" + vmi.Name + "-" + string(cause[:5]),
			Labels: labels.Merge(vmi.Labels, labels.Set{
				virtv1.AppLabel: "virt-launcher", virtv1.CreatedByLabel: string(vmi.UID), "vm.kubevirt.io/name": vmi.Name[:min(63, len(vmi.Name))],
			}),
			Annotations: labels.Merge(vmi.Annotations, labels.Set{
				virtv1.DomainAnnotation: vmi.Name, "descheduler.alpha.kubernetes.io/request-evict-only": "",
			}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(vmi, virtv1.VirtualMachineInstanceGroupVersionKind)},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "compute", Image: image, Resources: r.computeResources(vmi, quotas)}},
			InitContainers: []corev1.Container{{
				Name: "guest-console-log", Image: image, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
				Resources: helperResources("5m", "35M", "15m", "60M", isGuaranteed(vmi)),
			}},
			RestartPolicy:             corev1.RestartPolicyNever,
			NodeSelector:              r.nodeSelector(vmi),
			Affinity:                  cmp.Or(vmi.Spec.Affinity, &corev1.Affinity{}),
			Tolerations:               vmi.Spec.Tolerations,
			TopologySpreadConstraints: vmi.Spec.TopologySpreadConstraints,
			SchedulerName:             vmi.Spec.SchedulerName,
			PriorityClassName:         vmi.Spec.PriorityClassName,
			Volumes:                   claims(vmi, false),
		},
	}
	if stateClaim != "" {
		pod.Spec.Volumes = append(pod.Spec.Volumes, claimVolume("vm-state", stateClaim))
	}
	for _, label := range forbiddenLabels(vmi) {
		require(pod.Spec.Affinity, corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpDoesNotExist})
	}
	r.addContainerDisks(&pod.Spec, vmi, cause == vmi.UID)
	return pod
}

// addContainerDisks serves each disk image from a container. With image volumes only the first
// pod has one, an init container that finds the image's digest.
func (r *renderer) addContainerDisks(pod *corev1.PodSpec, vmi *virtv1.VirtualMachineInstance, first bool) {
	var disks []corev1.Container
	for _, volume := range vmi.Spec.Volumes {
		if volume.ContainerDisk != nil {
			resources := helperResources("1m", "1M", "10m", "40M", isGuaranteed(vmi))
			resources.Requests[corev1.ResourceEphemeralStorage] = storageOverhead
			disks = append(disks, corev1.Container{Name: "volume" + volume.Name, Image: volume.ContainerDisk.Image, Resources: resources})
		}
	}
	if len(disks) == 0 || r.config.hasGate("ImageVolume") {
		if first {
			pod.InitContainers = append(pod.InitContainers, disks...)
		}
		return
	}
	pod.Containers = append(pod.Containers, disks...)
	pod.InitContainers = append(pod.InitContainers,
		corev1.Container{Name: "container-disk-binary", Image: r.config.launcherImage(), Resources: helperResources("10m", "1M", "100m", "40M", isGuaranteed(vmi))})
	for _, disk := range disks {
		disk.Name += "-init"
		pod.InitContainers = append(pod.InitContainers, disk)
	}
}

// makeTarget turns a launcher into a migration's target. It returns false where KubeVirt would
// make none: for a host-model VM whose node does not say what its model is.
func (r *renderer) makeTarget(pod *corev1.Pod, migration *virtv1.VirtualMachineInstanceMigration, vmi *virtv1.VirtualMachineInstance, source *corev1.Pod, node *corev1.Node) bool {
	pod.Labels[virtv1.MigrationJobLabel] = string(migration.UID)
	pod.Annotations[virtv1.MigrationJobNameAnnotation] = migration.Name
	pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: virtv1.VirtualMachineUnpaused}}

	pod.Spec.Affinity.PodAntiAffinity = cmp.Or(pod.Spec.Affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	terms := &pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: labels.Set{virtv1.CreatedByLabel: string(vmi.UID)}},
	})

	// Where keys collide, the added selector silently loses.
	selector := labels.Merge(migration.Spec.AddedNodeSelector, pod.Spec.NodeSelector)
	if usesHostModel(vmi) {
		keys := hostModelSelector(source, node)
		if keys == nil {
			return false
		}
		maps.Copy(selector, keys)
	}
	if r.config.version.AtLeast(kubevirt.V16) && len(withPrefix(selector, kubevirt.VendorLabel)) == 0 {
		maps.Copy(selector, withPrefix(node.Labels, kubevirt.VendorLabel))
	}
	pod.Spec.NodeSelector = selector
	return true
}
