package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	virtclientv1 "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

type (
	key       = types.NamespacedName
	migration = virtv1.VirtualMachineInstanceMigration
	phase     = virtv1.VirtualMachineInstanceMigrationPhase
)

// rig is a sandbox as one test sees it.
type rig struct {
	*sandbox.Sandbox
	t *testing.T
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) run(name string, test func(rig)) {
	r.t.Run(name, func(t *testing.T) { test(rig{r.Sandbox, t}) })
}

func (r rig) await(what string, condition func() bool) {
	r.t.Helper()
	sandbox.Await(r.t, what, condition)
}

func (r rig) cleanUp(undo func(context.Context) error) {
	r.t.Cleanup(func() {
		if err := undo(context.WithoutCancel(r.t.Context())); err != nil {
			r.t.Error(err)
		}
	})
}

func equal[T any](r rig, what string, got, want T) {
	r.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// byVersion picks an expectation that changed with a release.
func byVersion[T any](r rig, before T, release kubevirt.Version, since T) T {
	if r.KubeVirt.Version().AtLeast(release) {
		return since
	}
	return before
}

// bootAll starts VMs, by default on host-01, that go with the test.
func (r rig) bootAll(vms ...sandbox.VM) (keys []key) {
	r.t.Helper()
	for i := range vms {
		if vms[i].Host == "" {
			vms[i].Host = "host-01"
		}
		keys = append(keys, vms[i].Key())
	}
	r.must(r.Add(r.t.Context(), sandbox.Cluster{VMs: vms}))
	r.cleanUp(func(ctx context.Context) error {
		var group errgroup.Group
		for _, vm := range keys {
			if vmi := r.KubeVirt.VMI(vm); vmi != nil && vmi.DeletionTimestamp == nil {
				group.Go(func() error { return r.KubeVirt.Delete(ctx, vm) })
			}
		}
		return group.Wait()
	})
	return keys
}

func (r rig) boot(vm sandbox.VM) key {
	r.t.Helper()
	return r.bootAll(vm)[0]
}

// configure edits the KubeVirt object until the test ends.
func (r rig) configure(change func(*virtv1.KubeVirtSpec)) {
	r.t.Helper()
	r.must(r.KubeVirt.Configure(r.t.Context(), change))
	r.cleanUp(func(ctx context.Context) error {
		return r.KubeVirt.Configure(ctx, func(spec *virtv1.KubeVirtSpec) { *spec = virtv1.KubeVirtSpec{} })
	})
}

// editHost sets a field of a node's spec to some JSON, until the test ends.
func (r rig) editHost(host, field, value string) {
	r.t.Helper()
	patch := func(ctx context.Context, value string) error {
		_, err := r.Kube.CoreV1().Nodes().Patch(ctx, host, types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%s}}`, field, value), metav1.PatchOptions{})
		return err
	}
	r.must(patch(r.t.Context(), value))
	r.cleanUp(func(ctx context.Context) error { return patch(ctx, "null") })
}

func (r rig) migrations(namespace string) virtclientv1.VirtualMachineInstanceMigrationInterface {
	return r.Virt.VirtualMachineInstanceMigrations(namespace)
}

func (r rig) migrate(vm key, to string) *migration {
	r.t.Helper()
	m, err := r.Migrate(r.t.Context(), vm, to)
	r.must(err)
	return m
}

// migrateWith starts a migration that has annotations, and any selector.
func (r rig) migrateWith(vm key, annotations, selector map[string]string) *migration {
	r.t.Helper()
	m, err := r.migrations(vm.Namespace).Create(r.t.Context(), &migration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "move-", Annotations: annotations},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vm.Name, AddedNodeSelector: selector},
	}, metav1.CreateOptions{})
	r.must(err)
	return m
}

// holds are the faults that keep a migration in each phase.
var holds = map[phase]kubevirt.Fault{
	"Pending": kubevirt.HoldPending, "Scheduling": kubevirt.HoldScheduling, "Scheduled": kubevirt.HoldScheduled,
	"PreparingTarget": kubevirt.HoldPreparingTarget, "TargetReady": kubevirt.HoldTargetReady, "Running": kubevirt.HoldRunning,
}

// hold starts a migration, and returns once it waits in a phase, with its target pod bound if it has one.
func (r rig) hold(vm key, to string, in phase) *migration {
	r.t.Helper()
	r.KubeVirt.Inject(vm, holds[in])
	m := r.migrate(vm, to)
	r.reaches(m, in)
	r.await("the target pod to be bound", func() bool { return in == "Pending" || r.record(m).To != "" })
	return m
}

func (r rig) recordsOf(vm key) []kubevirt.Migration {
	return slices.DeleteFunc(r.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.VM != vm })
}

func (r rig) record(m *migration) kubevirt.Migration {
	for _, record := range r.KubeVirt.Migrations() {
		if record.UID == m.UID {
			return record
		}
	}
	return kubevirt.Migration{}
}

func (r rig) reaches(m *migration, want phase) kubevirt.Migration {
	r.t.Helper()
	r.await(m.Name+" to be "+string(want), func() bool {
		record := r.record(m)
		return record.Phase == want || !record.Ended.IsZero()
	})
	r.must(r.KubeVirt.CatchUp(r.t.Context()))
	record := r.record(m)
	if record.Phase != want {
		r.t.Fatalf("want %s, got %+v", want, record)
	}
	return record
}

// get returns nil for a migration that is gone.
func (r rig) get(m *migration) *migration {
	r.t.Helper()
	got, err := r.migrations(m.Namespace).Get(r.t.Context(), m.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	r.must(err)
	return got
}

func (r rig) delete(m *migration) {
	r.t.Helper()
	r.must(r.migrations(m.Namespace).Delete(r.t.Context(), m.Name, metav1.DeleteOptions{}))
}

func (r rig) conditions(m *migration) (kinds []string) {
	r.t.Helper()
	for _, c := range r.get(m).Status.Conditions {
		kinds = append(kinds, string(c.Type))
	}
	return kinds
}

func (r rig) vmi(vm key) *virtv1.VirtualMachineInstance {
	r.t.Helper()
	vmi, err := r.Virt.VirtualMachineInstances(vm.Namespace).Get(r.t.Context(), vm.Name, metav1.GetOptions{})
	r.must(err)
	return vmi
}

func (r rig) pod(namespace, name string) *corev1.Pod {
	r.t.Helper()
	pod, err := r.Kube.CoreV1().Pods(namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	r.must(err)
	return pod
}

// launchers returns the host and phase of each of a VM's pods, sorted.
func (r rig) launchers(vm key) (found []string) {
	r.t.Helper()
	pods, err := r.Kube.CoreV1().Pods(vm.Namespace).List(r.t.Context(), metav1.ListOptions{LabelSelector: "kubevirt.io=virt-launcher"})
	r.must(err)
	for _, pod := range pods.Items {
		if pod.Annotations["kubevirt.io/domain"] == vm.Name {
			found = append(found, pod.Spec.NodeName+" "+string(pod.Status.Phase))
		}
	}
	slices.Sort(found)
	return found
}

func (r rig) awaitLaunchers(vm key, want ...string) {
	r.t.Helper()
	var got []string
	defer func() { equal(r, "launchers", got, want) }() // also after a time-out
	r.await("the launchers of "+vm.Name, func() bool {
		got = r.launchers(vm)
		return slices.Equal(got, want)
	})
}

func (r rig) evict(pod *corev1.Pod) error {
	return r.Kube.CoreV1().Pods(pod.Namespace).EvictV1(r.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
}

func (r rig) stopped(vm key) bool {
	return slices.ContainsFunc(r.KubeVirt.Stopped(), func(s kubevirt.Stop) bool { return s.VM == vm })
}

// runsOn expects a VM to run on a host, and never to have stopped.
func (r rig) runsOn(vm key, host string) {
	r.t.Helper()
	if status := r.vmi(vm).Status; status.Phase != "Running" || status.NodeName != host || r.stopped(vm) {
		r.t.Errorf("want %s Running on %s, got %s on %s; stopped: %v", vm.Name, host, status.Phase, status.NodeName, r.KubeVirt.Stopped())
	}
}

// refused expects an answer's code and reason, and some text in its message.
func (r rig) refused(err error, code int32, reason metav1.StatusReason, text string) {
	r.t.Helper()
	var answer *apierrors.StatusError
	if !errors.As(err, &answer) || answer.ErrStatus.Code != code || answer.ErrStatus.Reason != reason || !strings.Contains(err.Error(), text) {
		r.t.Errorf("want %d %q with %q, got %#v", code, reason, text, err)
	}
}

// letControllerWork returns once virt-controller has taken another VM's migration from start to
// end. Whatever it has not done by then, it is not merely late for.
func (r rig) letControllerWork(name string) {
	r.t.Helper()
	r.reaches(r.migrate(r.boot(sandbox.VM{Name: name, Host: "host-03"}), "host-04"), "Succeeded")
}
