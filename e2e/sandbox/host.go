package sandbox

import (
	"cmp"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// Amounts of memory, in bytes.
const (
	MiB = 1 << 20
	GiB = 1 << 30
)

const (
	defaultCores  = 32
	defaultMemory = 256 * GiB
)

// Host is a Ready worker node that can run VMs. Only Name is needed.
type Host struct {
	Name     string
	Cores    int64  // 32 by default
	Memory   int64  // bytes; 256 GiB by default
	Hostname string // the kubernetes.io/hostname label; Name by default
	Zone     string
	Labels   map[string]string
	Taints   []corev1.Taint
	CPU      CPU
	// Background is the load that belongs to no pod.
	Background Use
	Pressure   Pressure
	// Mutate has the last word on the node.
	Mutate func(*corev1.Node)
}

// CPU is a host's processor.
type CPU struct {
	Vendor      string   // Intel by default
	Model       string   // Skylake-Server by default
	OlderModels []string // other models whose guests it can run
	Features    []string // beyond its model; a host-model guest from here requires them
}

// node renders the host. The serial number gives it an address, a loopback one because the API
// server dials it for `kubectl logs`.
func (h Host) node(serial int) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(cmp.Or(h.Cores, defaultCores), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(cmp.Or(h.Memory, defaultMemory), resource.BinarySI),
		corev1.ResourceEphemeralStorage: resource.MustParse("500Gi"),
		corev1.ResourcePods:             resource.MustParse("250"),
	}
	for _, device := range kubevirt.Devices {
		capacity[device] = resource.MustParse("1k")
	}
	now := metav1.Now()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: h.labels(), Annotations: map[string]string{
			useAnnotation: encode(h.Background), pressureAnnotation: encode(h.Pressure),
		}},
		Spec: corev1.NodeSpec{Taints: h.Taints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity.DeepCopy(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("127.1.%d.%d", serial/250, serial%250+1)},
			},
		},
	}
	if h.Mutate != nil {
		h.Mutate(node)
	}
	return node
}

func (h Host) labels() map[string]string {
	model := cmp.Or(h.CPU.Model, "Skylake-Server")
	labels := map[string]string{
		corev1.LabelHostname:             cmp.Or(h.Hostname, h.Name),
		corev1.LabelOSStable:             "linux",
		corev1.LabelArchStable:           "amd64",
		"node-role.kubernetes.io/worker": "",
	}
	facts := []string{
		virtv1.NodeSchedulable, kubevirt.MachineTypeLabel + kubevirt.MachineAlias, kubevirt.MachineTypeLabel + kubevirt.MachineType,
		kubevirt.VendorLabel + cmp.Or(h.CPU.Vendor, "Intel"), kubevirt.HostModelLabel + model,
	}
	for _, model := range append([]string{model}, h.CPU.OlderModels...) {
		facts = append(facts, kubevirt.ModelLabel+model, kubevirt.MigrationModelLabel+model)
	}
	for _, feature := range h.CPU.Features {
		facts = append(facts, kubevirt.FeatureLabel+feature, kubevirt.RequiredFeatureLabel+feature)
	}
	for _, fact := range facts {
		labels[fact] = "true"
	}
	if h.Zone != "" {
		labels[corev1.LabelTopologyZone] = h.Zone
	}
	maps.Copy(labels, h.Labels)
	return labels
}
