package sandbox_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// podSummary is what decides where a launcher fits.
type podSummary struct {
	Selector    []string
	Affinity    []string // the terms of the required node affinity
	Tolerations []string // but for the API server's own two
	Compute     string   // but for one each of kvm, tun and vhost-net
	Others      []string // further containers
	Claims      []string
}

const (
	notObsolete = "node-labeller.kubevirt.io/obsolete-host-model DoesNotExist []"
	console     = "sidecar guest-console-log: requests cpu=5m memory=35M; limits cpu=15m memory=60M"
)

// wantedTarget returns a shape's target pod. The shapes list where they differ from a plain VM.
func wantedTarget(r rig, shape string) (podSummary, bool) {
	const (
		skylake      = "cpu-model-migration.node.kubevirt.io/Skylake-Server=true"
		fixedConsole = "sidecar guest-console-log: requests cpu=15m memory=60M; limits cpu=15m memory=60M"
		disk         = "requests cpu=1m memory=1M ephemeral-storage=50M; limits cpu=10m memory=40M"
		autoLimits   = "requests cpu=200m memory=8468Mi ephemeral-storage=50M; limits cpu=2 memory=16936Mi"
		newState     = "a new ReadWriteOnce claim"
	)
	cpuManager := byVersion(r, "cpumanager=true", "v1.8", "kubevirt.io/cpumanager=true")
	want, known := map[string]podSummary{
		"host-model": {Selector: []string{skylake, "cpu-feature.node.kubevirt.io/ssbd=true"}},
		"named-model": {
			Selector: []string{"cpu-model.node.kubevirt.io/Haswell=true", "cpu-feature.node.kubevirt.io/pcid=true"},
			Affinity: []string{"cpu-feature.node.kubevirt.io/mpx DoesNotExist []"},
		},
		"host-passthrough": {Selector: []string{}, Affinity: []string{}},
		"machine-alias":    {},
		"dedicated-cpus": {
			Selector: []string{skylake, cpuManager}, Others: []string{fixedConsole},
			Compute: "requests cpu=2 memory=8568Mi ephemeral-storage=50M; limits cpu=2 memory=8568Mi",
		},
		"isolated-emulator-thread": {
			Selector: []string{skylake, cpuManager}, Others: []string{fixedConsole},
			Compute: "requests cpu=3 memory=8568Mi ephemeral-storage=50M; limits cpu=3 memory=8568Mi",
		},
		"hotplugged-sockets":   {Compute: "requests cpu=600m memory=8500Mi ephemeral-storage=50M; limits"},
		"hotplugged-memory":    {Compute: "requests cpu=200m memory=12564Mi ephemeral-storage=50M; limits"},
		"hugepages":            {Compute: "requests cpu=200m memory=276Mi ephemeral-storage=50M hugepages-1Gi=8Gi; limits hugepages-1Gi=8Gi"},
		"requests-and-limits":  {Compute: "requests cpu=1500m memory=6432Mi ephemeral-storage=50M; limits cpu=2 memory=10528Mi"},
		"under-quota":          {Compute: autoLimits},
		"quota-added":          {Compute: autoLimits},
		"selector-key-added":   {Selector: []string{skylake, "disk=ssd", "rack=left"}},
		"selector-key-removed": {Selector: []string{skylake, "disk=ssd"}},
		"affinity-changed":     {Affinity: []string{"topology.kubernetes.io/zone In [b], " + notObsolete}},
		"affinity-removed":     {},
		"toleration-added":     {Tolerations: []string{"old Exists NoSchedule", "new Exists NoSchedule"}},
		"toleration-removed":   {Tolerations: []string{"kept Exists NoSchedule"}},
		"migrated-before":      {},

		"allocation-ratio-changed": {Compute: "requests cpu=667m memory=8468Mi ephemeral-storage=50M; limits"},
		"overhead-ratio-changed":   {Compute: "requests cpu=200m memory=9313451568 ephemeral-storage=50M; limits"},
		"cluster-selector-changed": {Selector: []string{skylake, "disk=ssd", "fleet=green"}},

		// From v1.9 the image is mounted as a volume.
		"container-disk": {Others: byVersion(r, []string{
			console, "init container-disk-binary: requests cpu=10m memory=1M; limits cpu=100m memory=40M",
			"init volumeroot-init: " + disk, "container volumeroot: " + disk,
		}, "v1.9", []string{console})},
		"hotplugged-disk": {},
		"persistent-tpm":  {Compute: "requests cpu=200m memory=8521Mi ephemeral-storage=50M; limits", Claims: []string{newState}},
		"persistent-efi":  {Claims: []string{newState}},
	}[shape]
	or := func(list []string, plain string) []string {
		if list == nil {
			return []string{plain}
		}
		return list
	}
	want.Selector = append(or(want.Selector, skylake), "kubernetes.io/hostname="+shape+"-to", "kubernetes.io/arch=amd64",
		"kubevirt.io/schedulable=true", "cpu-vendor.node.kubevirt.io/Intel=true", "machine-type.node.kubevirt.io/pc-q35-rhel9.8.0=true")
	slices.Sort(want.Selector)
	want.Affinity, want.Others = or(want.Affinity, notObsolete), or(want.Others, console)
	want.Compute = cmp.Or(want.Compute, "requests cpu=200m memory=8468Mi ephemeral-storage=50M; limits")
	return want, known
}

func targetPod(r rig, shape sandbox.Shape) {
	want, known := wantedTarget(r, shape.Name)
	if !known {
		r.t.Fatal("the contract does not say what its target pod is")
	}
	vm := shape.SetUp(r.t, r.Sandbox)
	r.runsOn(vm.Key, vm.From)
	source, pod := r.KubeVirt.Launcher(vm.Key), r.TargetPod(r.t, vm.Key, vm.To)
	got := summarize(pod)
	for i, name := range got.Claims {
		claim, err := r.Kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(r.t.Context(), name, metav1.GetOptions{})
		r.must(err)
		if !slices.Contains(summarize(source).Claims, name) {
			got.Claims[i] = fmt.Sprintf("a new %s claim", claim.Spec.AccessModes[0])
		}
	}
	equal(r, "the target pod", got, want)

	m := &migration{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Annotations["kubevirt.io/migrationJobName"]}}
	m = r.get(m)
	// With a hotplugged disk, a migration that has a target pod is Pending until its attachment pod runs.
	if shape.Name == "hotplugged-disk" {
		equal(r, "its phase", m.Status.Phase, "Pending")
	}
	r.KubeVirt.Release(vm.Key)
	r.reaches(m, "Succeeded")
	r.runsOn(vm.Key, vm.To)
	checkVolumesFollow(r, vm, summarize(pod).Claims)
}

// removalWhileHeld ends a test where one that only looks at the target pod does. These shapes
// leave the most to clean up.
func removalWhileHeld(r rig) {
	for _, shape := range sandbox.Shapes() {
		if shape.Name != "persistent-tpm" && shape.Name != "hotplugged-disk" {
			continue
		}
		shape.Name += "-held"
		r.run(shape.Name, func(r rig) {
			vm := shape.SetUp(r.t, r.Sandbox)
			equal(r, "the target's host", r.TargetPod(r.t, vm.Key, vm.To).Spec.NodeName, vm.To)
		})
		r.await("no migration to keep a slot", func() bool {
			return !slices.ContainsFunc(r.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.Ended.IsZero() })
		})
	}
}

// checkVolumesFollow expects the VMI to show its new state claim, and its attachment pod on the new host.
func checkVolumesFollow(r rig, vm sandbox.ShapedVM, claims []string) {
	for _, claim := range claims {
		r.await("the VMI to show the claim "+claim, func() bool {
			status := r.vmi(vm.Key).Status.VolumeStatus
			return len(status) == 1 && status[0].Name == "persistent-state-for-this-vm" && status[0].PersistentVolumeClaimInfo.ClaimName == claim
		})
	}
	if vm.Key.Name != "hotplugged-disk" {
		return
	}
	var pods []*corev1.Pod
	r.await("one attachment pod, on the new host", func() bool {
		pods = slices.DeleteFunc(r.Pods(), func(pod *corev1.Pod) bool { return pod.Labels["kubevirt.io"] != "hotplug-disk" })
		return len(pods) == 1 && pods[0].Spec.NodeName == vm.To
	})
	equal(r, "the attachment pod", describe(pods[0].Spec.Containers[0].Resources), "requests cpu=10m memory=2M; limits cpu=100m memory=80M")
	equal(r, "its claims", summarize(pods[0]).Claims, []string{"extra"})
	r.refused(r.evict(pods[0]), 429, "", "cannot evict hotplug pod")
}

func summarize(pod *corev1.Pod) podSummary {
	s := podSummary{Affinity: requiredTerms(pod), Compute: describe(withoutDevices(pod.Spec.Containers[0].Resources))}
	for label, value := range pod.Spec.NodeSelector {
		s.Selector = append(s.Selector, label+"="+value)
	}
	slices.Sort(s.Selector)
	for _, t := range pod.Spec.Tolerations {
		if t.Key != corev1.TaintNodeNotReady && t.Key != corev1.TaintNodeUnreachable {
			s.Tolerations = append(s.Tolerations, fmt.Sprint(t.Key, " ", t.Operator, " ", t.Effect))
		}
	}
	for _, c := range pod.Spec.InitContainers {
		kind := "init"
		if c.RestartPolicy != nil {
			kind = "sidecar"
		}
		s.Others = append(s.Others, fmt.Sprintf("%s %s: %s", kind, c.Name, describe(c.Resources)))
	}
	for _, c := range pod.Spec.Containers[1:] {
		s.Others = append(s.Others, fmt.Sprintf("container %s: %s", c.Name, describe(c.Resources)))
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			s.Claims = append(s.Claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return s
}

func requiredTerms(pod *corev1.Pod) (terms []string) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	for _, term := range pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		var parts []string
		for _, e := range term.MatchExpressions {
			parts = append(parts, fmt.Sprint(e.Key, " ", e.Operator, " ", e.Values))
		}
		terms = append(terms, strings.Join(parts, ", "))
	}
	return terms
}

// withoutDevices takes one of each device off both lists, so that a missing one shows as -1.
func withoutDevices(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	resources = corev1.ResourceRequirements{Requests: maps.Clone(resources.Requests), Limits: maps.Clone(resources.Limits)}
	for _, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
		for _, name := range []corev1.ResourceName{"devices.kubevirt.io/kvm", "devices.kubevirt.io/tun", "devices.kubevirt.io/vhost-net"} {
			if list[name] = *resource.NewQuantity(list.Name(name, resource.DecimalSI).Value()-1, resource.DecimalSI); list.Name(name, resource.DecimalSI).IsZero() {
				delete(list, name)
			}
		}
	}
	return resources
}

// describe writes equal amounts alike, whatever their units.
func describe(resources corev1.ResourceRequirements) string {
	text := func(list corev1.ResourceList) (all string) {
		for _, name := range slices.Concat([]corev1.ResourceName{"cpu", "memory"}, slices.Sorted(maps.Keys(list))) {
			amount, listed := list[name]
			if !listed {
				continue
			}
			delete(list, name)
			written := resource.NewMilliQuantity(amount.MilliValue(), resource.DecimalSI)
			if amount.Value()%sandbox.MiB == 0 {
				written = resource.NewQuantity(amount.Value(), resource.BinarySI)
			}
			all += fmt.Sprintf(" %s=%s", name, written)
		}
		return all
	}
	return "requests" + text(maps.Clone(resources.Requests)) + "; limits" + text(maps.Clone(resources.Limits))
}
