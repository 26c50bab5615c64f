package e2e

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

const (
	gpu       = "example.test/gpu"
	hugepages = "hugepages-2Mi"
)

var (
	zones      = []string{"a", "b", "c"}
	apps       = []string{"web", "api", "db"}
	namespaces = []string{"red", "blue"}
	taintKeys  = []string{"dedicated", "broken"}
	policies   = []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
)

// draft is a random cluster in the making. Its pods are bound anywhere, whatever their rules say.
type draft struct {
	*rand.Rand
	name    string
	hosts   []sandbox.Host
	pods    []*corev1.Pod
	volumes map[*corev1.Pod]*corev1.PersistentVolume
}

// A trait gives a pod one kind of demand.
type trait func(*draft, *corev1.Pod)

func pick[T any](d *draft, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *draft) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *draft) addHost(tainted bool) {
	host := sandbox.Host{
		Name: fmt.Sprintf("%s-host-%d", d.name, len(d.hosts)), Cores: pick[int64](d, 4, 8), Memory: pick[int64](d, 8, 16) * sandbox.GiB,
		Labels: labels.Set{"disk": pick(d, "ssd", "hdd"), "generation": pick(d, "1", "2", "10")},
	}
	if !d.oneIn(6) {
		host.Zone = pick(d, zones...)
	}
	if d.oneIn(2) {
		host.Labels["rack"] = pick(d, "left", "right")
	}
	for _, key := range taintKeys {
		if tainted && d.oneIn(3) {
			effect := pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
			host.Taints = append(host.Taints, corev1.Taint{Key: key, Value: pick(d, "x", "y"), Effect: effect})
		}
	}
	gpus, pages := pick(d, "", "2", "4"), pick(d, "", "1Gi", "2Gi")
	host.Mutate = func(node *corev1.Node) {
		offerTicket(node)
		for name, amount := range map[corev1.ResourceName]string{gpu: gpus, hugepages: pages} {
			if amount != "" {
				offer(node, name, amount)
			}
		}
	}
	d.hosts = append(d.hosts, host)
}

func (d *draft) addPod() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pick(d, namespaces[0], namespaces[0], namespaces[1]), Name: fmt.Sprintf("%s-pod-%d", d.name, len(d.pods)),
			Labels: labels.Set{"app": pick(d, apps...), "version": pick(d, "1", "2")},
		},
		Spec: corev1.PodSpec{
			NodeName: pick(d, d.hosts...).Name, Containers: []corev1.Container{{Name: "app", Image: "app"}}, Affinity: &corev1.Affinity{},
		},
	}
	d.pods = append(d.pods, pod)
	return pod
}

func withRequests(d *draft, pod *corev1.Pod) {
	sized := func(name string) corev1.Container {
		c := corev1.Container{Name: name, Image: "app"}
		request(&c, corev1.ResourceCPU, pick(d, "0", "500m", "1", "2"))
		request(&c, corev1.ResourceMemory, pick(d, "512Mi", "1Gi", "4Gi"))
		return c
	}
	pod.Spec.Containers = append(pod.Spec.Containers, sized("work"))
	if d.oneIn(3) {
		sidecar := sized("sidecar")
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, sidecar)
	}
	if d.oneIn(3) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, sized("setup"))
	}
}

func withGPUs(d *draft, pod *corev1.Pod) {
	request(&pod.Spec.Containers[0], gpu, pick(d, "1", "1", "2"))
}

func withHugepages(d *draft, pod *corev1.Pod) {
	request(&pod.Spec.Containers[0], corev1.ResourceMemory, "64Mi")
	request(&pod.Spec.Containers[0], hugepages, pick(d, "256Mi", "512Mi", "1Gi"))
}

func withSelector(d *draft, pod *corev1.Pod) {
	pod.Spec.NodeSelector = pick(d, labels.Set{"disk": "ssd"}, labels.Set{"disk": "hdd"}, labels.Set{"disk": "ssd", "rack": "left"})
}

func withTolerations(d *draft, pod *corev1.Pod) {
	key := pick(d, taintKeys...)
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, pick(d,
		corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists},
		corev1.Toleration{Key: key, Value: "x"},
		corev1.Toleration{Key: key, Value: "y", Effect: corev1.TaintEffectNoExecute},
	))
}

func (d *draft) nodeSelector() *corev1.NodeSelector {
	selector := &corev1.NodeSelector{}
	for range 1 + d.IntN(2) {
		var term corev1.NodeSelectorTerm
		for range 1 + d.IntN(2) {
			term.MatchExpressions = append(term.MatchExpressions, pick(d, []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(d, zones...), pick(d, zones...)}},
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: []string{pick(d, zones...)}},
				{Key: "rack", Operator: pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
				{Key: "generation", Operator: pick(d, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{"2"}},
			}...))
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}

func withNodeAffinity(d *draft, pod *corev1.Pod) {
	selector := d.nodeSelector()
	if d.oneIn(3) {
		selector.NodeSelectorTerms[0].MatchFields = []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{pick(d, d.hosts...).Name}},
		}
	}
	pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}
}

// podSelector often selects the pod's own kind, and sometimes the pod alone or nothing at all.
func (d *draft) podSelector(pod *corev1.Pod) *metav1.LabelSelector {
	switch d.IntN(8) {
	case 0:
		pod.Labels["id"] = pod.Name
		return &metav1.LabelSelector{MatchLabels: labels.Set{"id": pod.Name}}
	case 1:
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: []string{pick(d, apps...), pick(d, apps...)}},
		}}
	case 2, 3:
		return &metav1.LabelSelector{MatchLabels: labels.Set{"app": pick(d, "web", "api", "db", "absent")}}
	default:
		return &metav1.LabelSelector{MatchLabels: labels.Set{"app": pod.Labels["app"]}}
	}
}

func (d *draft) podTerms(pod *corev1.Pod) (terms []corev1.PodAffinityTerm) {
	for range pick(d, 1, 1, 2) {
		term := corev1.PodAffinityTerm{
			LabelSelector: d.podSelector(pod),
			TopologyKey:   pick(d, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone, "rack"),
		}
		switch d.IntN(7) {
		case 0:
			term.Namespaces = []string{pick(d, namespaces...)}
		case 1:
			term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: labels.Set{corev1.LabelMetadataName: pick(d, namespaces...)}}
		case 2:
			term.NamespaceSelector = &metav1.LabelSelector{}
		case 3:
			term.MatchLabelKeys = []string{"version"}
		}
		terms = append(terms, term)
	}
	return terms
}

func withPodAffinity(d *draft, pod *corev1.Pod) {
	pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.podTerms(pod)}
}

func withAntiAffinity(d *draft, pod *corev1.Pod) {
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.podTerms(pod)}
}

func withSpread(d *draft, pod *corev1.Pod) {
	keys := pick(d, []string{corev1.LabelHostname}, []string{corev1.LabelTopologyZone}, []string{corev1.LabelHostname, corev1.LabelTopologyZone})
	for _, key := range keys {
		constraint := corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: pick[int32](d, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: d.podSelector(pod),
			NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
		}
		switch d.IntN(8) {
		case 0, 1, 2:
			constraint.MinDomains = new(2 + d.Int32N(6))
		case 3:
			constraint.MatchLabelKeys = []string{"version"}
		case 4:
			constraint.WhenUnsatisfiable = corev1.ScheduleAnyway
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}

// withEvenSpread counts every pod on every host. Few domains are empty then, so it matters which
// ones count, and how many there are.
func withEvenSpread(d *draft, pod *corev1.Pod) {
	pod.Namespace = namespaces[0]
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: corev1.LabelHostname, MaxSkew: 1 + d.Int32N(3), WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector:      &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}},
		NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
		MinDomains: pick(d, nil, nil, new(int32(hostsPerDraft)), new(int32(hostsPerDraft+1))),
	}}
}

func withVolume(d *draft, pod *corev1.Pod) {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.test", VolumeHandle: pod.Name}},
	}}
	if d.oneIn(3) {
		key := pick(d, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone)
		volume.Labels = labels.Set{key: pick(d, "a", "b", "a__c")}
	} else {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: d.nodeSelector()}
	}
	d.volumes[pod] = volume
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name},
	}}}
}

// withHostPort never starts two pods on one port of a node. No kubelet would, and the scheduler
// would think the port free once either had gone.
func withHostPort(d *draft, pod *corev1.Pod) {
	port := corev1.ContainerPort{
		ContainerPort: 8080, HostPort: pick[int32](d, 80, 80, 443),
		Protocol: pick(d, corev1.ProtocolTCP, corev1.ProtocolUDP), HostIP: pick(d, "", "0.0.0.0", "127.0.0.2", "127.0.0.3"),
	}
	for _, other := range d.pods {
		for _, taken := range other.Spec.Containers[0].Ports {
			if other.Spec.NodeName == pod.Spec.NodeName && taken.HostPort == port.HostPort && taken.Protocol == port.Protocol {
				return
			}
		}
	}
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{port}
}
