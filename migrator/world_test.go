package migrator_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
	virtv1 "kubevirt.io/api/core/v1"
	virtfake "kubevirt.io/client-go/kubevirt/fake"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

const (
	namespace = "shop"
	vmims     = "virtualmachineinstancemigrations"
)

type migration = virtv1.VirtualMachineInstanceMigration

var (
	vmimResource = virtv1.SchemeGroupVersion.WithResource(vmims)
	vmiResource  = virtv1.SchemeGroupVersion.WithResource("virtualmachineinstances")
	hold         = map[string]string{"virt-rebalancer.io/hold": ""}
	errConflict  = apierrors.NewConflict(vmimResource.GroupResource(), "", errors.New("modified"))
)

func node(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name + ".example"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: "True"}}},
	}
}

func runningVM() *virtv1.VirtualMachineInstance {
	return &virtv1.VirtualMachineInstance{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db", UID: "db-1"},
		Status: virtv1.VirtualMachineInstanceStatus{
			Phase: virtv1.Running, NodeName: "a",
			Conditions: []virtv1.VirtualMachineInstanceCondition{{Type: "LiveMigratable", Status: "True"}},
		},
	}
}

// replica is a Ready pod of the ReplicaSet web.
func replica(name, on string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, UID: types.UID(name),
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: on},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}},
		},
	}
}

// hastyClock jumps ahead instead of waiting, and lets the cluster take a turn meanwhile.
type hastyClock struct {
	*clocktesting.FakeClock
	turns []func()
}

func (c *hastyClock) After(d time.Duration) <-chan time.Time {
	if len(c.turns) > 0 {
		c.turns[0]()
		c.turns = c.turns[1:]
	}
	defer c.Step(d)
	return c.FakeClock.After(d)
}

// world is a healthy cluster with a request that holds. Edit its objects, then call build.
type world struct {
	*migrator.Migrator
	t        *testing.T
	request  migrator.Request
	vm       *virtv1.VirtualMachineInstance
	pod      *corev1.Pod
	from, to *corev1.Node
	objects  []runtime.Object
	others   []runtime.Object // migrations
	kube     *fake.Clientset
	virt     *virtfake.Clientset
	clock    *hastyClock
}

func newWorld(t *testing.T, action migrator.Action) *world {
	w := &world{t: t, vm: runningVM(), pod: replica("web-1", "a"), from: node("a"), to: node("b")}
	w.clock = &hastyClock{FakeClock: clocktesting.NewFakeClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))}
	w.request = migrator.Request{Action: action, Namespace: namespace, Name: "db", UID: "db-1", From: "a", To: "b", Goal: "Load", Reason: "a is hot"}
	if action == migrator.Evict {
		w.request.Name, w.request.UID = "web-1", "web-1"
	}
	return w
}

func (w *world) build() *world {
	w.kube = fake.NewSimpleClientset(append(w.objects, w.pod, w.from, w.to)...)
	w.virt = virtfake.NewSimpleClientset(append(w.others, w.vm)...)
	w.kube.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
	w.virt.PrependReactor("create", vmims, func(a clienttesting.Action) (bool, runtime.Object, error) {
		vmim := a.(clienttesting.CreateAction).GetObject().(*migration)
		vmim.UID, vmim.ResourceVersion = "vmim-1", "1"
		return false, nil, nil
	})
	w.virt.PrependReactor("patch", vmims, w.patchMigration)
	w.virt.PrependReactor("delete", vmims, w.deleteMigration)
	w.Migrator = migrator.New(w.kube, w.virt, migrator.Options{Clock: w.clock})
	return w
}

// patchMigration adds what the fake lacks: resource versions as preconditions.
func (w *world) patchMigration(a clienttesting.Action) (bool, runtime.Object, error) {
	action := a.(clienttesting.PatchAction)
	var patch migration
	w.must(json.Unmarshal(action.GetPatch(), &patch))
	if v := patch.ResourceVersion; v != "" && v != w.migration(action.GetName()).ResourceVersion {
		return true, nil, errConflict
	}
	w.edit(action.GetName(), func(m *migration) { w.must(json.Unmarshal(action.GetPatch(), m)) })
	return true, w.migration(action.GetName()), nil
}

// deleteMigration honours preconditions, and KubeVirt's finalizer on an unfinished migration.
func (w *world) deleteMigration(a clienttesting.Action) (bool, runtime.Object, error) {
	action := a.(clienttesting.DeleteAction)
	vmim := w.migration(action.GetName())
	if p := action.GetDeleteOptions().Preconditions; p != nil {
		if p.UID != nil && *p.UID != vmim.UID || p.ResourceVersion != nil && *p.ResourceVersion != vmim.ResourceVersion {
			return true, nil, errConflict
		}
	}
	w.edit(vmim.Name, func(m *migration) { m.DeletionTimestamp = new(metav1.NewTime(w.clock.Now())) })
	return !vmim.IsFinal(), nil, nil
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) migration(name string) *migration {
	object, err := w.virt.Tracker().Get(vmimResource, namespace, name)
	w.must(err)
	return object.(*migration)
}

func (w *world) edit(name string, change func(*migration)) {
	vmim := w.migration(name)
	change(vmim)
	vmim.ResourceVersion += "1"
	w.must(w.virt.Tracker().Update(vmimResource, vmim, namespace))
}

func (w *world) advance(name string, phase virtv1.VirtualMachineInstanceMigrationPhase) {
	w.edit(name, func(m *migration) { m.Status.Phase = phase })
}

func (w *world) land(on string) {
	w.vm.Status.NodeName = on
	w.must(w.virt.Tracker().Update(vmiResource, w.vm, namespace))
}

func (w *world) start() migrator.Status {
	w.t.Helper()
	s, err := w.Start(w.t.Context(), w.request)
	w.must(err)
	return s
}

func (w *world) follow(name string) migrator.Status {
	w.t.Helper()
	s, err := w.Follow(w.t.Context(), namespace, name)
	w.must(err)
	return s
}

func (w *world) count(verb, resource string) (n int) {
	for _, a := range slices.Concat(w.kube.Actions(), w.virt.Actions()) {
		if a.GetVerb() == verb && a.GetResource().Resource == resource {
			n++
		}
	}
	return n
}

func (w *world) wantResult(s migrator.Status, result migrator.Result, detail string) {
	w.t.Helper()
	if s.Result != result || !strings.Contains(s.Detail, detail) {
		w.t.Errorf("got %q (%s), want %q (%s)", s.Result, s.Detail, result, detail)
	}
}

// wantEvents checks that the workload has a starting Event and one for its result, and no more.
func (w *world) wantEvents(result migrator.Result) {
	w.t.Helper()
	list, err := w.kube.CoreV1().Events(namespace).List(w.t.Context(), metav1.ListOptions{})
	w.must(err)
	var got []string
	for _, e := range list.Items {
		if e.InvolvedObject.UID == w.request.UID {
			got = append(got, e.Reason)
		}
	}
	want := []string{"RebalanceStarted", "Rebalance" + string(result)}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.t.Errorf("Events %v, want %v", got, want)
	}
}

func failWith(err error) clienttesting.ReactionFunc {
	return func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err }
}
