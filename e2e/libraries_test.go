package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	virtv1 "kubevirt.io/api/core/v1"
	virtclient "kubevirt.io/client-go/kubevirt"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// A sound plan never leads to these cases, and a fake API server knows no preconditions,
// finalizers or budgets. So the importable packages are called directly.
func TestLibrariesOnARealAPIServer(t *testing.T) {
	t.Parallel()
	stuck, slow := sandbox.VM{Name: "stuck", Host: "host-01"}, sandbox.VM{Name: "slow", Host: "host-01"}
	r := newRig(t, sandbox.Cluster{Hosts: sandbox.Hosts(2), VMs: []sandbox.VM{stuck, slow}, Deployments: []sandbox.Deployment{
		{Name: "database", Hosts: []string{"host-01"}, Budget: sandbox.MinAvailable(1)},
	}}, sandbox.Options{})
	client := r.ControlPlane.Config(controlplane.Program)
	kube, virt := kubernetes.NewForConfigOrDie(client), virtclient.NewForConfigOrDie(client)
	patient := migrator.New(kube, virt, migrator.Options{PollInterval: 50 * time.Millisecond})
	hasty := migrator.New(kube, virt, migrator.Options{Patience: time.Nanosecond})

	r.stuckMigrationIsCancelled(patient, hasty, stuck.Key())
	r.runningMigrationIsLeftAlone(patient, hasty, slow.Key())
	r.noPodIsEvicted(patient)
	r.taintsSurviveOtherWriters(softtaint.New(kube.CoreV1().Nodes()))
	r.checkNoVMStopped()
}

func (r *rig) migrateUntil(m *migrator.Migrator, vm types.NamespacedName, fault kubevirt.Fault, phase virtv1.VirtualMachineInstanceMigrationPhase) migrator.Status {
	r.t.Helper()
	r.KubeVirt.Inject(vm, fault)
	status, err := m.Start(r.t.Context(), migrator.Request{
		Action: migrator.Migrate, Namespace: vm.Namespace, Name: vm.Name, UID: r.KubeVirt.VMI(vm).UID, From: "host-01", To: "host-02",
	})
	must(r.t, err)
	sandbox.Await(r.t, fmt.Sprint(vm, " to be ", phase), func() bool { return len(r.migrationsIn(phase)) == 1 })
	return status
}

func (r *rig) stuckMigrationIsCancelled(patient, hasty *migrator.Migrator, vm types.NamespacedName) {
	started := r.migrateUntil(patient, vm, kubevirt.NeverSchedule, virtv1.MigrationScheduling)
	status, err := hasty.Follow(r.t.Context(), vm.Namespace, started.Migration)
	must(r.t, err)
	if status.Result != migrator.Unschedulable {
		r.t.Fatalf("a migration whose target fits nowhere: got %+v", status)
	}
	sandbox.Await(r.t, "the stuck migration to end", func() bool { return len(r.migrationsIn(virtv1.MigrationFailed)) == 1 })
	if m := r.migrationsIn(virtv1.MigrationFailed)[0]; !m.Cancelled || m.Aborted {
		r.t.Errorf("want it cancelled before the hand-off, got %+v", m)
	}
}

func (r *rig) runningMigrationIsLeftAlone(patient, hasty *migrator.Migrator, vm types.NamespacedName) {
	started := r.migrateUntil(patient, vm, kubevirt.HoldRunning, virtv1.MigrationRunning)
	if status, err := hasty.Follow(r.t.Context(), vm.Namespace, started.Migration); err != nil || status.Done() {
		r.t.Errorf("follow a running migration: got %+v, %v", status, err)
	}
	if _, err := patient.Cancel(r.t.Context(), vm.Namespace, started.Migration); !errors.Is(err, migrator.ErrTooLate) {
		r.t.Errorf("cancel a running migration: got %v", err)
	}
	r.KubeVirt.Release(vm)
	if status, err := patient.Wait(r.t.Context(), started, nil); err != nil || status.Result != migrator.Succeeded || status.Node != "host-02" {
		r.t.Errorf("wait for the migration: got %+v, %v", status, err)
	}
}

// noPodIsEvicted asks for the eviction of launchers, and of a pod whose budget allows none.
func (r *rig) noPodIsEvicted(m *migrator.Migrator) {
	for _, pod := range r.startPods {
		status, err := m.Start(r.t.Context(), migrator.Request{Action: migrator.Evict, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, From: "host-01"})
		if err != nil || status.Result != migrator.Skipped {
			r.t.Errorf("evict %s: got %+v, %v", pod.Name, status, err)
		}
	}
	r.checkPodRemovals()
}

func (r *rig) taintsSurviveOtherWriters(tainter *softtaint.Tainter) {
	const host, rounds = "host-02", 20
	ctx := r.t.Context()
	hot := []softtaint.Key{softtaint.Overutilized}
	want := []string{"other/first"}
	patchTaints := func(path, value string) error {
		patch := fmt.Appendf(nil, `[{"op":"add","path":%q,"value":%s}]`, path, value)
		_, err := r.Kube.CoreV1().Nodes().Patch(ctx, host, types.JSONPatchType, patch, metav1.PatchOptions{})
		return err
	}
	must(r.t, patchTaints("/spec/taints", `[{"key":"other/first","effect":"NoSchedule"}]`))
	for i := range rounds {
		change, key := softtaint.Change{Node: host, Add: hot}, fmt.Sprint("other/taint-", i)
		if i%2 == 1 {
			change = softtaint.Change{Node: host, Remove: hot}
		}
		var writers errgroup.Group
		writers.Go(func() error { return tainter.Apply(ctx, []softtaint.Change{change}) })
		writers.Go(func() error {
			return patchTaints("/spec/taints/-", fmt.Sprintf(`{"key":%q,"effect":"NoSchedule"}`, key))
		})
		must(r.t, writers.Wait())
		want = append(want, key)
	}
	if got := r.taints()[host]; !slices.EqualFunc(got, want, func(taint corev1.Taint, key string) bool { return taint.Key == key }) {
		r.t.Errorf("want the taints %v, got %v", want, got)
	}
}
