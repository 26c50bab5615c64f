package sandbox

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// PoolLabel names the node pool of a VM.
const PoolLabel = "hypershift.openshift.io/nodepool-name"

// VM is a running, migratable host-model VM. Only Name is needed.
type VM struct {
	Namespace string // "default" by default
	Name      string
	Host      string // where it starts; without one, the scheduler places or refuses it
	Cores     uint32 // 4 by default
	Memory    int64  // bytes; 8 GiB by default
	Use       Use    // half of Memory, unless Use.Memory is set
	Labels    map[string]string
	// Eviction is unset by default, which upstream means that an eviction stops the VM.
	Eviction      virtv1.EvictionStrategy
	NotMigratable bool
	// Mutate has the last word on the VMI. Its metadata and spec become the VirtualMachine's
	// template, and what its status holds, such as conditions, virt-handler reports at boot.
	Mutate func(*virtv1.VirtualMachineInstance)
}

// Key names the VM to the KubeVirt and load models.
func (v VM) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(v.Namespace, metav1.NamespaceDefault), Name: v.Name}
}

func (v VM) vmi() *virtv1.VirtualMachineInstance {
	memory := cmp.Or(v.Memory, 8*GiB)
	v.Use.Memory = cmp.Or(v.Use.Memory, memory/2)
	vmi := &virtv1.VirtualMachineInstance{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v.Key().Namespace, Name: v.Name,
			Labels:      labels.Merge(v.Labels, nil),
			Annotations: map[string]string{useAnnotation: encode(v.Use)},
		},
		Spec: virtv1.VirtualMachineInstanceSpec{
			Architecture: "amd64",
			Domain: virtv1.DomainSpec{
				CPU:     &virtv1.CPU{Sockets: 1, Cores: cmp.Or(v.Cores, 4), Threads: 1, Model: virtv1.CPUModeHostModel},
				Memory:  &virtv1.Memory{Guest: resource.NewQuantity(memory, resource.BinarySI)},
				Machine: &virtv1.Machine{Type: kubevirt.MachineAlias},
				Devices: virtv1.Devices{Interfaces: []virtv1.Interface{*virtv1.DefaultMasqueradeNetworkInterface()}},
			},
			Networks: []virtv1.Network{*virtv1.DefaultPodNetwork()},
		},
		Status: virtv1.VirtualMachineInstanceStatus{NodeName: v.Host},
	}
	if v.NotMigratable {
		vmi.Status.Conditions = []virtv1.VirtualMachineInstanceCondition{{
			Type: virtv1.VirtualMachineInstanceIsMigratable, Status: corev1.ConditionFalse,
			Reason: virtv1.VirtualMachineInstanceReasonDisksNotMigratable, Message: "a disk is not shared between nodes",
		}}
	}
	if v.Eviction != "" {
		vmi.Spec.EvictionStrategy = &v.Eviction
	}
	if v.Mutate != nil {
		v.Mutate(vmi)
	}
	return vmi
}

// NodePool is the workers of a HyperShift hosted cluster, in the namespace clusters-CLUSTER.
// Their eviction strategy is External, and evicting one gets it deleted.
type NodePool struct {
	Cluster string
	Name    string   // CLUSTER-workers by default
	Hosts   []string // one VM starts on each entry
	// AntiAffinity spreads them as older pools do, instead of by a soft spread constraint.
	AntiAffinity bool
	// Each gives the size, use, further labels and Mutate of every VM.
	Each VM
}

// VMs returns the pool's VMs, named NAME-0, NAME-1 and so on.
func (p NodePool) VMs() []VM {
	p.Name = cmp.Or(p.Name, p.Cluster+"-workers")
	var vms []VM
	for i, host := range p.Hosts {
		vm := p.Each
		vm.Namespace, vm.Name, vm.Host = "clusters-"+p.Cluster, fmt.Sprintf("%s-%d", p.Name, i), host
		vm.Eviction, vm.Mutate = virtv1.EvictionStrategyExternal, p.spread
		vm.Labels = labels.Merge(vm.Labels, labels.Set{
			PoolLabel:                          p.Name,
			"hypershift.openshift.io/infra-id": p.Cluster,
			"cluster.x-k8s.io/cluster-name":    p.Cluster,
			"cluster.x-k8s.io/role":            "worker",
			kubevirt.MachineLabel:              vm.Name,
		})
		vms = append(vms, vm)
	}
	return vms
}

func (p NodePool) spread(vmi *virtv1.VirtualMachineInstance) {
	if p.AntiAffinity {
		pool := metav1.LabelSelectorRequirement{Key: PoolLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{p.Name}}
		vmi.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{pool}},
			}}},
		}}
	} else {
		vmi.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: &metav1.LabelSelector{MatchLabels: labels.Set{PoolLabel: p.Name}},
		}}
	}
	if p.Each.Mutate != nil {
		p.Each.Mutate(vmi)
	}
}
