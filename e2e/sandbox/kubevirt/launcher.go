package kubevirt

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

const (
	// A launcher requests a tenth of a core for each vCPU, which is why requests hide load.
	milliCoresPerVCPU = 100
	// MemoryOverhead is the bytes that a launcher requests beyond its guest's memory.
	MemoryOverhead = 256 << 20
)

// Devices are the extended resources that every launcher requests one of.
var Devices = []corev1.ResourceName{"devices.kubevirt.io/kvm", "devices.kubevirt.io/tun", "devices.kubevirt.io/vhost-net"}

// IsLauncher says whether a pod runs, or ran, a VM.
func IsLauncher(pod *corev1.Pod) bool { return pod.Labels[virtv1.AppLabel] == "virt-launcher" }

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func launcherOwner(object any) ([]string, error) {
	if pod := object.(*corev1.Pod); IsLauncher(pod) {
		return []string{pod.Labels[virtv1.CreatedByLabel]}, nil
	}
	return nil, nil
}

// liveLaunchers returns a VMI's unfinished pods.
func (m *Model) liveLaunchers(vmi *virtv1.VirtualMachineInstance) []*corev1.Pod {
	objects, _ := m.pods.GetIndexer().ByIndex(virtv1.CreatedByLabel, string(vmi.UID)) // the index exists
	var pods []*corev1.Pod
	for _, object := range objects {
		if pod := object.(*corev1.Pod); !finished(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// renderLauncher makes a pod from the VMI alone, so nothing that an earlier migration added
// to a pod carries over. The name's suffix comes from cause, so a retry makes no second pod.
func (m *Model) renderLauncher(vmi *virtv1.VirtualMachineInstance, cause types.UID) *corev1.Pod {
	vmi = vmi.DeepCopy()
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
			Containers:                []corev1.Container{{Name: "compute", Image: "virt-launcher", Resources: launcherResources(vmi)}},
			RestartPolicy:             corev1.RestartPolicyNever,
			NodeSelector:              m.nodeSelector(vmi),
			Affinity:                  vmi.Spec.Affinity,
			Tolerations:               vmi.Spec.Tolerations,
			TopologySpreadConstraints: vmi.Spec.TopologySpreadConstraints,
			SchedulerName:             vmi.Spec.SchedulerName,
			PriorityClassName:         vmi.Spec.PriorityClassName,
			Volumes:                   claims(vmi),
		},
	}
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	for _, label := range forbiddenLabels(vmi) {
		avoidLabel(pod.Spec.Affinity, label)
	}
	return pod
}

// renderTarget makes a migration's target pod. It returns nil where KubeVirt would make none:
// for a host-model VM whose node does not say what its model is.
func (m *Model) renderTarget(migration *virtv1.VirtualMachineInstanceMigration, vmi *virtv1.VirtualMachineInstance, source *corev1.Pod, node *corev1.Node) *corev1.Pod {
	pod := m.renderLauncher(vmi, migration.UID)
	pod.Labels[virtv1.MigrationJobLabel] = string(migration.UID)
	pod.Annotations[virtv1.MigrationJobNameAnnotation] = migration.Name

	if pod.Spec.Affinity.PodAntiAffinity == nil {
		pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{}
	}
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
			return nil
		}
		maps.Copy(selector, keys)
	}
	if !m.options.V15 && len(withPrefix(selector, VendorLabel)) == 0 {
		maps.Copy(selector, withPrefix(node.Labels, VendorLabel))
	}
	pod.Spec.NodeSelector = selector
	return pod
}

// VCPUs returns the number of a VM's virtual CPUs.
func VCPUs(vmi *virtv1.VirtualMachineInstance) int64 {
	cpu := vmi.Spec.Domain.CPU
	if cpu == nil {
		return 1
	}
	return int64(max(1, cpu.Sockets) * max(1, cpu.Cores) * max(1, cpu.Threads))
}

// GuestMemory returns the bytes of memory that a VM is configured with.
func GuestMemory(vmi *virtv1.VirtualMachineInstance) int64 {
	if memory := vmi.Spec.Domain.Memory; memory != nil && memory.Guest != nil {
		return memory.Guest.Value()
	}
	return vmi.Spec.Domain.Resources.Requests.Memory().Value()
}

func launcherResources(vmi *virtv1.VirtualMachineInstance) corev1.ResourceRequirements {
	domain := vmi.Spec.Domain
	// These must have a limit equal to their request.
	exact := corev1.ResourceList{}
	add := func(name corev1.ResourceName, n int64) {
		sum := exact[name]
		exact[name] = *resource.NewQuantity(sum.Value()+n, resource.DecimalSI)
	}
	for _, device := range Devices {
		add(device, 1)
	}
	for _, gpu := range domain.Devices.GPUs {
		add(corev1.ResourceName(gpu.DeviceName), 1)
	}
	for _, device := range domain.Devices.HostDevices {
		add(corev1.ResourceName(device.DeviceName), 1)
	}
	if vmi.IsCPUDedicated() {
		add(corev1.ResourceCPU, VCPUs(vmi))
	}
	memory := GuestMemory(vmi)
	if asked := domain.Resources.Requests.Memory(); !asked.IsZero() {
		memory = asked.Value()
	}
	if domain.Memory != nil && domain.Memory.Hugepages != nil {
		add(corev1.ResourceName(corev1.ResourceHugePagesPrefix+domain.Memory.Hugepages.PageSize), memory)
		memory = 0
	}
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(VCPUs(vmi)*milliCoresPerVCPU, resource.DecimalSI)}
	maps.Copy(requests, domain.Resources.Requests)
	maps.Copy(requests, exact)
	requests[corev1.ResourceMemory] = *resource.NewQuantity(memory+MemoryOverhead, resource.BinarySI)
	return corev1.ResourceRequirements{Requests: requests, Limits: exact}
}

func claims(vmi *virtv1.VirtualMachineInstance) []corev1.Volume {
	var volumes []corev1.Volume
	for _, volume := range vmi.Spec.Volumes {
		var claim corev1.PersistentVolumeClaimVolumeSource
		switch {
		case volume.PersistentVolumeClaim != nil:
			claim.ClaimName = volume.PersistentVolumeClaim.ClaimName
		case volume.DataVolume != nil:
			claim.ClaimName = volume.DataVolume.Name
		default:
			continue
		}
		volumes = append(volumes, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &claim}})
	}
	return volumes
}

func withPrefix(set labels.Set, prefix string) labels.Set {
	found := labels.Set{}
	for key, value := range set {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	return found
}

// Launcher returns the pod in which a VMI runs on its status.nodeName.
func (m *Model) Launcher(vmi *virtv1.VirtualMachineInstance) *corev1.Pod {
	pod := m.renderLauncher(vmi, vmi.UID)
	pod.Spec.NodeName = vmi.Status.NodeName
	return pod
}
