package migrator_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

var nodeResource = corev1.SchemeGroupVersion.WithResource("nodes")

func tainted(key string, effect corev1.TaintEffect) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} }
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }

func TestAMigrationIsWithdrawnWhenItsDestinationCloses(t *testing.T) {
	for name, c := range map[string]struct {
		phase      phase
		unpinned   bool
		drainTaint string
		// change is nil for a node that is deleted.
		change func(*corev1.Node)
		detail string
	}{
		"cordoned":                        {phase: "Scheduling", change: cordoned, detail: "node b is cordoned"},
		"cordoned before the pod":         {phase: "Pending", change: cordoned, detail: "node b is cordoned"},
		"where the scheduler put it":      {phase: "Scheduling", unpinned: true, change: cordoned, detail: "node b is cordoned"},
		"KubeVirt's drain taint":          {phase: "Pending", change: tainted("kubevirt.io/drain", "NoSchedule"), detail: "kubevirt.io/drain"},
		"a drain taint that it tolerates": {phase: "Scheduling", drainTaint: "dedicated", change: tainted("dedicated", "NoSchedule"), detail: "the taint dedicated"},
		"an autoscaler's taint":           {phase: "Scheduling", change: tainted("ToBeDeletedByClusterAutoscaler", "NoSchedule"), detail: "ToBeDeleted"},
		"not Ready":                       {phase: "Scheduling", change: func(n *corev1.Node) { n.Status.Conditions = nil }, detail: "not Ready"},
		"deleted":                         {phase: "Scheduling", detail: "node b is gone"},
		"a taint that it tolerates":       {phase: "Scheduling", change: tainted("dedicated", "NoSchedule")},
		"a soft taint":                    {phase: "Scheduling", change: tainted("upgrade", "PreferNoSchedule")},
		"too late to be safe":             {phase: "Scheduled", change: cordoned},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate).build()
			w.request.Unpinned, w.request.DrainTaint = c.unpinned, c.drainTaint
			vmim := w.start().Migration
			w.advance(vmim, c.phase)
			if c.phase != "Pending" {
				w.must(w.kube.Tracker().Add(&corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "target", Labels: map[string]string{virtv1.MigrationJobLabel: "vmim-1"}},
					Spec:       corev1.PodSpec{NodeName: "b", Tolerations: []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}},
				}))
			}
			if c.change == nil {
				w.must(w.kube.Tracker().Delete(nodeResource, "", "b"))
			} else {
				c.change(w.to)
				w.must(w.kube.Tracker().Update(nodeResource, w.to, ""))
			}
			result, deletes := migrator.Withdrawn, 1
			if c.detail == "" {
				result, deletes = "", 0
			}
			w.wantResult(w.follow(vmim), result, c.detail)
			if got := w.count("delete", vmims); got != deletes {
				t.Errorf("%d deletes, want %d", got, deletes)
			}
		})
	}
}

func TestAMigrationThatOutlivesItsVMIIsReleased(t *testing.T) {
	const anothers = "example.com/audit"
	for name, look := range map[string]func(*world, string){
		"by Follow": func(w *world, vmim string) { w.wantResult(w.follow(vmim), migrator.Vanished, "VM is gone") },
		"by Prune":  func(w *world, vmim string) { w.must(w.Prune(w.t.Context(), namespace, vmim)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate).build()
			vmim := w.start().Migration
			w.edit(vmim, func(m *migration) {
				m.Status.Phase, m.Finalizers = "Running", []string{virtv1.VirtualMachineInstanceMigrationFinalizer, anothers}
			})
			w.clock.Step(time.Hour)
			if err := w.Prune(t.Context(), namespace, vmim); !errors.Is(err, migrator.ErrUnfinished) || len(w.migration(vmim).Finalizers) != 2 {
				t.Fatalf("while its VM runs: %v, with the finalizers %v", err, w.migration(vmim).Finalizers)
			}
			w.must(w.virt.Tracker().Delete(vmiResource, namespace, "db"))
			look(w, vmim)
			if left := w.migration(vmim); left.DeletionTimestamp == nil || !slices.Equal(left.Finalizers, []string{anothers}) {
				t.Errorf("deleted at %v, with the finalizers %v", left.DeletionTimestamp, left.Finalizers)
			}
			w.wantEvents(migrator.Vanished)
		})
	}
}

func TestWhatAnyMigrationWouldMendIsNoObstacle(t *testing.T) {
	for name, change := range map[string]func(*virtv1.VirtualMachineInstance){
		"an outdated launcher": func(vm *virtv1.VirtualMachineInstance) {
			vm.Labels = map[string]string{virtv1.OutdatedLauncherImageLabel: ""}
		},
		"hotplugged CPUs": func(vm *virtv1.VirtualMachineInstance) {
			vm.Status.Conditions = append(vm.Status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: "HotVCPUChange", Status: "True"})
		},
		"a mark that KubeVirt ignores": func(vm *virtv1.VirtualMachineInstance) {
			vm.Status.EvacuationNodeName, vm.Spec.EvictionStrategy = "a", new(virtv1.EvictionStrategyExternal)
		},
		"a hold that is false": func(vm *virtv1.VirtualMachineInstance) {
			vm.Annotations = map[string]string{"virt-rebalancer.io/hold": "false"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate)
			change(w.vm)
			if s := w.build().start(); s.Done() || s.Migration == "" {
				t.Errorf("got %+v", s)
			}
		})
	}
}
