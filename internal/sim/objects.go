package sim

import (
	"context"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

const (
	holdAnnotation          = "virt-rebalancer.io/hold"
	hostedControlPlaneLabel = "hypershift.openshift.io/hosted-control-plane"
)

// Objects returns the API objects as they are now. The caller must not change them.
func (w *World) Objects(context.Context) (object.Lists, error) {
	if w.listed == nil {
		w.listed = new(w.list())
	}
	return *w.listed, nil
}

func (w *World) list() object.Lists {
	o := w.fixed
	for _, h := range w.hosts {
		o.Nodes = append(o.Nodes, h.node)
	}
	for _, p := range w.livePods() {
		o.Pods = append(o.Pods, p.read())
	}
	for i, wl := range w.workloads {
		o.Pods = append(o.Pods, wl.litter...)
		if wl.vm != nil {
			o.VMIs = append(o.VMIs, wl.readVMI())
		} else if firstReplica := i == 0 || w.workloads[i-1].replica != wl.replica; firstReplica && wl.replica.MaxUnavailable != nil {
			o.Budgets = append(o.Budgets, w.renderBudget(wl.replica))
		}
	}
	for _, wl := range w.finished {
		o.Pods = append(o.Pods, wl.pod.read())
	}
	for _, m := range w.migrations {
		o.Migrations = append(o.Migrations, m.VirtualMachineInstanceMigration)
	}
	for _, n := range w.namespaces {
		if n.QuotaGiB > 0 {
			o.Quotas = append(o.Quotas, w.renderQuota(n))
		}
	}
	return o
}

func (w *World) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: w.newUID(), CreationTimestamp: w.stamp(w.now)}
}

func (w *World) renderNode(h Host) *corev1.Node {
	node := &corev1.Node{ObjectMeta: w.meta("", h.Name)}
	node.Annotations = merged(h.Annotations, holding(h.Hold))
	node.Labels = map[string]string{corev1.LabelHostname: h.Name, corev1.LabelArchStable: "amd64", "node-role.kubernetes.io/worker": ""}
	if h.Zone != "" {
		node.Labels[corev1.LabelTopologyZone] = h.Zone
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:    cores(h.Cores),
		corev1.ResourceMemory: gibibytes(h.MemoryGiB),
		corev1.ResourcePods:   resource.MustParse("250"),
	}
	if !w.kubeVirt.Absent {
		maps.Copy(node.Labels, virtualizationLabels(h))
		for _, device := range devices {
			room[device] = resource.MustParse("1k")
		}
	}
	maps.Copy(node.Labels, h.Labels)
	maps.Copy(room, h.Resources)
	node.Spec = corev1.NodeSpec{Unschedulable: h.Cordoned, Taints: slices.Clone(h.Taints)}
	if h.Cordoned {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	if h.NotReady {
		ready.Status = corev1.ConditionFalse
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Status = corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{ready}}
	return node
}

func (w *World) renderNamespaces() {
	for _, n := range w.namespaces {
		ns := &corev1.Namespace{ObjectMeta: w.meta("", n.Name)}
		ns.Annotations = holding(n.Hold)
		ns.Labels = merged(n.Labels, map[string]string{corev1.LabelMetadataName: n.Name})
		if slices.ContainsFunc(w.workloads, func(wl *workload) bool { return wl.Namespace == n.Name && wl.vm != nil && wl.vm.Pool != "" }) {
			ns.Labels[hostedControlPlaneLabel] = "true"
		}
		w.fixed.Namespaces = append(w.fixed.Namespaces, ns)
	}
}

// renderPod returns a new, unscheduled pod for a replica.
func (w *World) renderPod(wl *workload) *pod {
	spec := wl.replica
	own := map[string]string{"app": spec.Name}
	p := &corev1.Pod{ObjectMeta: w.meta(spec.Namespace, wl.name), Spec: spec.podSpec(own, cores(spec.Cores), gibibytes(spec.MemoryGiB))}
	p.Labels, p.Annotations = merged(own, spec.Labels), merged(holding(spec.Hold), spec.Annotations)
	if spec.HostPort != 0 {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: spec.HostPort, HostPort: spec.HostPort, Protocol: corev1.ProtocolTCP}}
	}
	if spec.LocalStorage {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if spec.Owner != NoOwner {
		version, kind := "apps/v1", string(spec.Owner)
		if spec.Owner == Deployment {
			kind = "ReplicaSet"
		}
		if spec.Owner == Job {
			version = "batch/v1"
		}
		p.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: version, Kind: kind, Name: spec.Name, UID: ownerUID(spec), Controller: new(true),
		}}
	}
	return newPod(p, wl)
}

// podSpec returns what a VM's pod and an ordinary one share. The labels in own select the workloads themselves.
func (spec *Workloads) podSpec(own map[string]string, cpu, memory resource.Quantity) corev1.PodSpec {
	requests := merged(corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}, spec.Resources)
	p := corev1.PodSpec{
		Containers:                []corev1.Container{{Name: "main", Image: spec.Name, Resources: corev1.ResourceRequirements{Requests: requests}}},
		SchedulerName:             corev1.DefaultSchedulerName,
		NodeSelector:              maps.Clone(spec.NodeSelector),
		Affinity:                  spec.Affinity.DeepCopy(),
		Tolerations:               spec.Tolerations,
		Priority:                  new(spec.Priority),
		TopologySpreadConstraints: slices.Clone(spec.Spread),
	}
	for i, constraint := range p.TopologySpreadConstraints {
		if constraint.LabelSelector == nil {
			p.TopologySpreadConstraints[i].LabelSelector = &metav1.LabelSelector{MatchLabels: own}
		}
	}
	if spec.VolumeZone != "" {
		p.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: spec.Name},
		}}}
	}
	return p
}

func (w *World) renderVolume(spec *Workloads) {
	shared := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	volume := &corev1.PersistentVolume{ObjectMeta: w.meta("", spec.Namespace+"-"+spec.Name)}
	volume.Spec.AccessModes = shared
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.VolumeZone}},
		}}},
	}}
	w.fixed.Volumes = append(w.fixed.Volumes, volume)
	w.fixed.Claims = append(w.fixed.Claims, &corev1.PersistentVolumeClaim{
		ObjectMeta: w.meta(spec.Namespace, spec.Name),
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: shared, VolumeName: volume.Name},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
}

func (w *World) renderService(spec *Workloads, selector map[string]string) {
	if spec.Service {
		w.fixed.Services = append(w.fixed.Services, &corev1.Service{
			ObjectMeta: w.meta(spec.Namespace, spec.Name), Spec: corev1.ServiceSpec{Selector: selector},
		})
	}
}

func (w *World) renderBudget(spec *Pods) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: spec.Namespace, Name: spec.Name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: spec.MaxUnavailable,
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app": spec.Name}},
		},
		Status: w.budgetStatus(spec),
	}
}

func (w *World) budgetStatus(spec *Pods) policyv1.PodDisruptionBudgetStatus {
	expected := count(w.workloads, func(wl *workload) bool { return wl.replica == spec })
	healthy := count(w.workloads, func(wl *workload) bool { return wl.replica == spec && wl.pod.ready })
	// A malformed budget allows nothing, as in a real cluster.
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
	desired := max(0, expected-unavailable)
	return policyv1.PodDisruptionBudgetStatus{
		ExpectedPods: int32(expected), CurrentHealthy: int32(healthy),
		DesiredHealthy: int32(desired), DisruptionsAllowed: int32(max(0, healthy-desired)),
	}
}

func (w *World) renderQuota(n Namespace) *corev1.ResourceQuota {
	hard := corev1.ResourceList{corev1.ResourceRequestsMemory: gibibytes(n.QuotaGiB)}
	used := corev1.ResourceList{corev1.ResourceRequestsMemory: gibibytes(w.requestedGiB(n.Name))}
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: "memory"},
		Spec:       corev1.ResourceQuotaSpec{Hard: hard},
		Status:     corev1.ResourceQuotaStatus{Hard: hard, Used: used},
	}
}

func (w *World) requestedGiB(namespace string) (sum float64) {
	for _, p := range w.livePods() {
		if p.Namespace == namespace {
			sum += p.requestedGiB()
		}
	}
	return sum
}

// quotaAdmits reports whether the namespace has room for one more pod like p.
func (w *World) quotaAdmits(p *pod) bool {
	quota := w.namespace(p.Namespace).QuotaGiB
	return quota == 0 || w.requestedGiB(p.Namespace)+p.requestedGiB() <= quota
}

func ownerUID(spec *Pods) types.UID { return types.UID("owner-" + spec.Namespace + "-" + spec.Name) }

func holding(hold bool) map[string]string {
	if !hold {
		return nil
	}
	return map[string]string{holdAnnotation: "true"}
}

func cores(n float64) resource.Quantity {
	return *resource.NewMilliQuantity(int64(math.Round(n*1000)), resource.DecimalSI)
}

func gibibytes(n float64) resource.Quantity {
	return *resource.NewQuantity(int64(n*gib), resource.BinarySI)
}

// merged returns a new map, in which later entries win.
func merged[M ~map[K]V, K comparable, V any](all ...M) M {
	sum := M{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}
