package migrator_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func launcher(vmi *virtv1.VirtualMachineInstance, name, on string) *corev1.Pod {
	pod := replica(name, on)
	pod.Labels = map[string]string{"kubevirt.io": "virt-launcher", "kubevirt.io/created-by": string(vmi.UID)}
	pod.Annotations = map[string]string{"kubevirt.io/domain": vmi.Name}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(vmi, virtv1.VirtualMachineInstanceGroupVersionKind)}
	return pod
}

func TestThePlannerAndTheMigratorAgreeOnWhichVMsMayMove(t *testing.T) {
	condition := func(kind virtv1.VirtualMachineInstanceConditionType) func(*world) {
		return func(w *world) {
			w.vm.Status.Conditions = append(w.vm.Status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: kind, Status: "True"})
		}
	}
	secondPod := func(change func(*corev1.Pod)) func(*world) {
		return func(w *world) {
			pod := launcher(w.vm, "second", "b")
			change(pod)
			w.objects = append(w.objects, pod)
		}
	}
	cases := map[string]func(*world){
		"healthy":             func(*world) {},
		"shutting down":       func(w *world) { w.vm.DeletionTimestamp = new(metav1.Now()) },
		"starting":            func(w *world) { w.vm.Status.Phase = virtv1.Scheduled },
		"not migratable":      func(w *world) { w.vm.Status.Conditions[0].Status = "False" },
		"perhaps migratable":  func(w *world) { w.vm.Status.Conditions[0].Status = "Unknown" },
		"a long name":         func(w *world) { w.vm.Name = strings.Repeat("x", 64) },
		"migrated volumes":    func(w *world) { w.vm.Status.MigratedVolumes = make([]virtv1.StorageMigratedVolumeInfo, 1) },
		"an old mark":         func(w *world) { w.vm.Status.EvacuationNodeName = "c" },
		"paused":              condition("Paused"),
		"changed volumes":     condition("VolumesChange"),
		"more vCPUs":          condition(virtv1.VirtualMachineInstanceVCPUChange),
		"a second launcher":   secondPod(func(*corev1.Pod) {}),
		"an orphan launcher":  secondPod(func(pod *corev1.Pod) { pod.OwnerReferences = nil }),
		"a finished launcher": secondPod(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }),
		"a namesake's pod":    secondPod(func(pod *corev1.Pod) { pod.OwnerReferences[0].UID = "db-0" }),
		"a helper pod":        secondPod(func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "Pod" }),
	}
	strategies := map[string]*virtv1.EvictionStrategy{"unset": nil}
	for _, s := range []virtv1.EvictionStrategy{"None", "External", "LiveMigrate", "LiveMigrateIfPossible"} {
		strategies[string(s)] = &s
	}
	for ownName, own := range strategies {
		for clusterName, clusterWide := range strategies {
			cases["marked, "+ownName+" under "+clusterName] = func(w *world) {
				w.vm.Status.EvacuationNodeName, w.vm.Spec.EvictionStrategy = "a", own
				w.others = append(w.others, &virtv1.KubeVirt{
					Spec: virtv1.KubeVirtSpec{Configuration: virtv1.KubeVirtConfiguration{EvictionStrategy: clusterWide}},
				})
			}
		}
	}
	for name, change := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate)
			change(w)
			w.pod, w.request.Name = launcher(w.vm, "first", "a"), w.vm.Name
			vm := fixture.Workload(t, w.snapshot(), w.vm.Name)
			w.request.EvenPaused = true // as in a drain
			planned := !vm.Unmovable.Refused() && (!vm.Busy.Refused() || vm.Drainable)
			if s := w.build().start(); planned == s.Done() {
				t.Errorf("the planner says %v and %v, and the migrator %q", vm.Unmovable, vm.Busy, s.Detail)
			}
		})
	}
}

// snapshot is the planner's view of the world.
func (w *world) snapshot() *usage.Cluster {
	var config virtv1.KubeVirtConfiguration
	for _, other := range w.others {
		config = other.(*virtv1.KubeVirt).Spec.Configuration
	}
	return fixture.Snapshot(fixture.Nodes("a", "b"), fixture.KubeVirt("v1.6.0", config), fixture.Edit(func(in *usage.Input) {
		in.Objects.VMIs = append(in.Objects.VMIs, object.NewVMI(w.vm))
		for _, pod := range append(w.objects, w.pod) {
			in.Objects.Pods = append(in.Objects.Pods, object.NewPod(pod.(*corev1.Pod)))
		}
	}))
}
