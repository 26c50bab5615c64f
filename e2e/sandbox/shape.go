package sandbox

import (
	"context"
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// Shape is a kind of VM, with a past that bears on the target pod of its next migration.
type Shape struct {
	// Name is also that of the VM and its namespace, and the prefix of its hosts.
	Name string
	// Configures says that it changes the KubeVirt object until its test ends, so no other shape
	// may be in use meanwhile.
	Configures bool

	hosts   func(from, to *Host)
	prepare shapeStep // before the boot
	spec    func(*virtv1.VirtualMachineInstanceSpec)
	change  shapeStep // after it
}

type shapeStep func(context.Context, *Sandbox, ShapedVM) error

// ShapedVM is a running VM of some Shape, with 2 cores and 8 GiB at boot.
type ShapedVM struct {
	Key  types.NamespacedName
	From string // where it runs
	To   string // an empty host that can take it
}

// SetUp adds a shape's hosts and VM to a sandbox, and removes them as the test ends. A sandbox
// can take each shape once.
func (shape Shape) SetUp(t testing.TB, s *Sandbox) ShapedVM {
	t.Helper()
	vm := ShapedVM{Key: types.NamespacedName{Namespace: shape.Name, Name: shape.Name}, From: shape.Name + "-from", To: shape.Name + "-to"}
	install, err := s.Virt.KubeVirts(kubevirt.Namespace).Get(t.Context(), kubevirt.Namespace, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		err := errors.Join(s.RemoveHost(ctx, vm.From), s.RemoveHost(ctx, vm.To))
		if shape.Configures {
			err = errors.Join(err, s.KubeVirt.Configure(ctx, func(spec *virtv1.KubeVirtSpec) { *spec = install.Spec }))
		}
		if err != nil {
			t.Errorf("remove the shape %s: %v", shape.Name, err)
		}
	})
	for _, step := range []shapeStep{shape.addHosts, shape.prepare, shape.boot, shape.change} {
		if step == nil {
			continue
		}
		if err := step(t.Context(), s, vm); err != nil {
			t.Fatalf("set the shape %s up: %v", shape.Name, err)
		}
	}
	return vm
}

func (shape Shape) addHosts(ctx context.Context, s *Sandbox, vm ShapedVM) error {
	from, to := Host{Name: vm.From}, Host{Name: vm.To}
	if shape.hosts != nil {
		shape.hosts(&from, &to)
	}
	return errors.Join(s.creator.addHosts(ctx, []Host{from, to}), s.creator.addNamespace(ctx, vm.Key.Namespace))
}

func (shape Shape) boot(ctx context.Context, s *Sandbox, vm ShapedVM) error {
	return s.addVM(ctx, VM{Namespace: vm.Key.Namespace, Name: vm.Key.Name, Host: vm.From, Cores: 2, Mutate: func(vmi *virtv1.VirtualMachineInstance) {
		if shape.spec != nil {
			shape.spec(&vmi.Spec)
		}
	}})
}

// Migrate starts a migration as the harness, pinned to a hostname unless that is empty.
func (s *Sandbox) Migrate(ctx context.Context, vm types.NamespacedName, to string) (*virtv1.VirtualMachineInstanceMigration, error) {
	migration := &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "by-hand-"}, Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vm.Name},
	}
	if to != "" {
		migration.Spec.AddedNodeSelector = map[string]string{corev1.LabelHostname: to}
	}
	return s.Virt.VirtualMachineInstanceMigrations(vm.Namespace).Create(ctx, migration, metav1.CreateOptions{})
}

// TargetPod starts a migration as Migrate does, and returns the pod that virt-controller rendered,
// once the scheduler has bound or refused it. The pod stays Pending until KubeVirt.Release.
func (s *Sandbox) TargetPod(t testing.TB, vm types.NamespacedName, to string) (pod *corev1.Pod) {
	t.Helper()
	s.KubeVirt.Inject(vm, kubevirt.HoldScheduling)
	migration, err := s.Migrate(t.Context(), vm, to)
	if err != nil {
		t.Fatal(err)
	}
	Await(t, "the scheduler to judge the target pod of "+vm.String(), func() bool {
		pod = s.pods.Get(types.NamespacedName{Namespace: vm.Namespace, Name: s.recordOf(migration).TargetPod})
		return pod != nil && (pod.Spec.NodeName != "" || kubevirt.IsUnschedulable(pod))
	})
	return pod.DeepCopy()
}

// recordOf returns an empty record for a migration that has not been seen yet.
func (s *Sandbox) recordOf(migration metav1.Object) kubevirt.Migration {
	records := s.KubeVirt.Migrations()
	if i := slices.IndexFunc(records, func(m kubevirt.Migration) bool { return m.UID == migration.GetUID() }); i >= 0 {
		return records[i]
	}
	return kubevirt.Migration{}
}

// migrateAndForget moves a VM, and leaves its pods as the only trace of that.
func (s *Sandbox) migrateAndForget(ctx context.Context, vm types.NamespacedName, to string) error {
	migration, err := s.Migrate(ctx, vm, to)
	if err != nil {
		return err
	}
	err = reconcile.Await(ctx, "the migration to "+to, func(context.Context) (bool, error) {
		record := s.recordOf(migration)
		if record.Phase == virtv1.MigrationFailed {
			return false, errors.New("it failed")
		}
		return record.Phase == virtv1.MigrationSucceeded && s.Placement()[vm] == to, nil
	})
	if err != nil {
		return err
	}
	migrations := s.Virt.VirtualMachineInstanceMigrations(vm.Namespace)
	if err := migrations.Delete(ctx, migration.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, migration.Name+" to go", func(ctx context.Context) (bool, error) {
		_, err := migrations.Get(ctx, migration.Name, metav1.GetOptions{})
		return err != nil, reconcile.IgnoreNotFound(err)
	})
}
