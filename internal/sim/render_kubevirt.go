package sim

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	virtv1 "kubevirt.io/api/core/v1"
)

const (
	poolLabel = "hypershift.openshift.io/nodepool-name"
	// By default a launcher requests a tenth of its vCPUs.
	cpuAllocationRatio = 10
	// LauncherOverheadGiB is the memory that a launcher requests beyond its guest's.
	LauncherOverheadGiB = 0.25
)

var devices = []corev1.ResourceName{"devices.kubevirt.io/kvm", "devices.kubevirt.io/tun", "devices.kubevirt.io/vhost-net"}

func (kv KubeVirt) render() *virtv1.KubeVirt {
	cr := &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: "kubevirt", Name: "kubevirt"}}
	cr.Spec.Configuration.MigrationConfiguration = &virtv1.MigrationConfiguration{
		ParallelMigrationsPerCluster: &kv.PerCluster, ParallelOutboundMigrationsPerNode: &kv.PerNode,
	}
	if kv.BandwidthMiB > 0 {
		cr.Spec.Configuration.MigrationConfiguration.BandwidthPerMigration = resource.NewQuantity(kv.BandwidthMiB*mib, resource.BinarySI)
	}
	cr.Status = virtv1.KubeVirtStatus{Phase: virtv1.KubeVirtPhaseDeployed, ObservedKubeVirtVersion: kv.Version}
	return cr
}

// pins reports whether KubeVirt knows addedNodeSelector.
func (kv KubeVirt) pins() bool {
	return version.MustParseGeneric(kv.Version).AtLeast(version.MajorMinor(1, 6))
}

// virtualizationLabels are those of virt-handler and its node labeller.
func virtualizationLabels(h Host) map[string]string {
	labels := map[string]string{
		virtv1.NodeSchedulable:                    "true",
		virtv1.CPUModelVendorLabel + h.CPUVendor:  "true",
		virtv1.HostModelCPULabel + h.CPUModels[0]: "true",
	}
	for _, model := range h.CPUModels {
		labels[virtv1.CPUModelLabel+model] = "true"
		labels[virtv1.SupportedHostModelMigrationCPU+model] = "true"
	}
	return labels
}

// own returns the labels that select the VMs.
func (spec *VMs) own() map[string]string {
	if spec.Pool != "" {
		return map[string]string{poolLabel: spec.Name}
	}
	return map[string]string{"app": spec.Name}
}

// template is a launcher's spec before KubeVirt adds rules of its own.
func (spec *VMs) template() corev1.PodSpec {
	p := spec.podSpec(spec.own(), cores(spec.cpuRequest), gibibytes(spec.MemoryGiB+LauncherOverheadGiB))
	switch spec.Pool {
	case SpreadPool:
		p.TopologySpreadConstraints = append(p.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: &metav1.LabelSelector{MatchLabels: spec.own()},
		})
	case AntiAffinityPool:
		anti := antiAffinityOf(&p)
		anti.PreferredDuringSchedulingIgnoredDuringExecution = append(anti.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey: corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
					{Key: poolLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{spec.Name}},
				}},
			}})
	}
	return p
}

func (r *renderer) vmi(wl *workload, h *host) *virtv1.VirtualMachineInstance {
	spec, template := wl.vm, wl.vm.template()
	vmi := virtv1.VirtualMachineInstance{ObjectMeta: r.meta(spec.Namespace, wl.name)}
	vmi.Labels = merged(spec.own(), spec.Labels, map[string]string{virtv1.NodeNameLabel: h.Name})
	if spec.Pool != "" {
		hosted := strings.TrimPrefix(spec.Namespace, "clusters-")
		vmi.Labels["hypershift.openshift.io/infra-id"], vmi.Labels["cluster.x-k8s.io/cluster-name"] = hosted, hosted
	}
	vmi.Annotations = merged(holding(spec.Hold), spec.Annotations)
	vmi.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: virtv1.GroupVersion.String(), Kind: "VirtualMachine", Name: wl.name, UID: r.newUID(), Controller: new(true),
	}}
	vmi.Spec = virtv1.VirtualMachineInstanceSpec{
		Architecture: "amd64", EvictionStrategy: &spec.EvictionStrategy,
		NodeSelector: template.NodeSelector, Affinity: template.Affinity,
		Tolerations: template.Tolerations, TopologySpreadConstraints: template.TopologySpreadConstraints,
		Domain: virtv1.DomainSpec{
			CPU:    &virtv1.CPU{Cores: uint32(math.Ceil(spec.Cores)), Model: cmp.Or(spec.CPUModel, virtv1.CPUModeHostModel)},
			Memory: &virtv1.Memory{Guest: new(gibibytes(spec.MemoryGiB))},
			// The VM states its launcher's requests, so that they are the same round figures under any KubeVirt.
			Resources: virtv1.ResourceRequirements{OvercommitGuestOverhead: true, Requests: corev1.ResourceList{
				corev1.ResourceCPU: *template.Containers[0].Resources.Requests.Cpu(), corev1.ResourceMemory: *template.Containers[0].Resources.Requests.Memory(),
			}},
		},
	}
	if spec.Realtime {
		vmi.Spec.Domain.CPU.Realtime = &virtv1.Realtime{}
	}
	vmi.Status = virtv1.VirtualMachineInstanceStatus{
		Phase: virtv1.Running, NodeName: h.Name, MigrationMethod: virtv1.LiveMigration, Conditions: spec.conditions(),
	}
	if spec.EvacuatedIn.Duration > 0 {
		vmi.Status.EvacuationNodeName = h.Name
	}
	return &vmi
}

func (spec *VMs) conditions() []virtv1.VirtualMachineInstanceCondition {
	migratable := virtv1.VirtualMachineInstanceCondition{Type: virtv1.VirtualMachineInstanceIsMigratable, Status: corev1.ConditionTrue}
	if spec.NotMigratable != "" {
		migratable.Status, migratable.Reason = corev1.ConditionFalse, spec.NotMigratable
	}
	all := []virtv1.VirtualMachineInstanceCondition{{Type: virtv1.VirtualMachineInstanceReady, Status: corev1.ConditionTrue}, migratable}
	if spec.Paused {
		all = append(all, virtv1.VirtualMachineInstanceCondition{Type: virtv1.VirtualMachineInstancePaused, Status: corev1.ConditionTrue})
	}
	return all
}

// launcher returns a new, unscheduled launcher pod, made from the VMI alone.
func (r *renderer) launcher(wl *workload) *pod {
	p := &corev1.Pod{ObjectMeta: r.meta(wl.Namespace, fmt.Sprintf("virt-launcher-%s-%05d", wl.name, r.serial)), Spec: wl.vm.template()}
	p.Labels = merged(wl.vmi.Labels, map[string]string{virtv1.AppLabel: "virt-launcher", virtv1.CreatedByLabel: string(wl.vmi.UID)})
	p.Annotations = merged(wl.vmi.Annotations, map[string]string{
		virtv1.DomainAnnotation: wl.name, "descheduler.alpha.kubernetes.io/request-evict-only": "",
	})
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(wl.vmi, virtv1.VirtualMachineInstanceGroupVersionKind)}
	compute := &p.Spec.Containers[0]
	compute.Name, compute.Image = "compute", "virt-launcher"
	for _, device := range devices {
		compute.Resources.Requests[device] = *resource.NewQuantity(1, resource.DecimalSI)
	}
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "private", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	p.Spec.NodeSelector = merged(p.Spec.NodeSelector, map[string]string{virtv1.NodeSchedulable: "true", corev1.LabelArchStable: "amd64"})
	if wl.vm.CPUModel != "" {
		p.Spec.NodeSelector[virtv1.CPUModelLabel+wl.vm.CPUModel] = "true"
	}
	return newPod(p, wl)
}

// targetPod returns the target pod of a migration from a host. Keys of the
// added selector lose to the pod's own. The vendor is always required, as newer
// KubeVirt does, since no guest survives a change of it.
func (r *renderer) targetPod(wl *workload, from *host, added map[string]string) *pod {
	target := r.launcher(wl)
	selector := merged(added, target.Spec.NodeSelector)
	selector[virtv1.CPUModelVendorLabel+from.CPUVendor] = "true"
	if wl.vm.CPUModel == "" {
		selector[hostModelKey(wl.pod, from)] = "true"
	}
	target.Spec.NodeSelector = selector
	anti := antiAffinityOf(&target.Spec)
	anti.RequiredDuringSchedulingIgnoredDuringExecution = append(anti.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{virtv1.CreatedByLabel: string(wl.vmi.UID)}},
	})
	return target
}

// hostModelKey asks for the model of the host on which the VM booted.
func hostModelKey(source *pod, from *host) string {
	for key := range source.Spec.NodeSelector {
		if strings.HasPrefix(key, virtv1.SupportedHostModelMigrationCPU) {
			return key
		}
	}
	return virtv1.SupportedHostModelMigrationCPU + from.CPUModels[0]
}

func antiAffinityOf(spec *corev1.PodSpec) *corev1.PodAntiAffinity {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.PodAntiAffinity = cmp.Or(spec.Affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	return spec.Affinity.PodAntiAffinity
}

// pin returns the added selector that sends a migration to the host.
func (h *host) pin() map[string]string {
	return map[string]string{corev1.LabelHostname: h.node.Labels[corev1.LabelHostname]}
}
