package kube

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// A store holds the objects of one kind. It is a reflector's store.
type store struct {
	// changed hears of each object that the watch brings. before is nil for a new one, and after for one that is gone.
	changed func(before, after metav1.Object)

	mu sync.Mutex
	// objects are sorted by name, which saves every cycle from sorting them.
	objects []metav1.Object
	// ahead holds objects that were read directly, until the watch has caught up with them.
	ahead map[cache.ObjectName]metav1.Object
	// version is the latest that the watch has brought.
	version uint64
	// synced is set while a watch is open, or the server is known not to have the kind.
	synced bool
	// fault is why it is not synced, if that is known, or why an optional kind is taken to be empty.
	fault error
}

// item passes an object through a reflector, which wants a runtime.Object where we keep less.
type item struct{ metav1.Object }

func (item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject need not copy, as no object is ever changed.
func (i item) DeepCopyObject() runtime.Object { return i }

func newStore(changed func(before, after metav1.Object)) *store {
	return &store{changed: changed, ahead: map[cache.ObjectName]metav1.Object{}}
}

// parseVersion relies on the resource versions of one kind being rising integers, as Kubernetes guarantees.
func parseVersion(version string) uint64 {
	n, _ := strconv.ParseUint(version, 10, 64) // what is no number counts as oldest
	return n
}

func (m *store) Add(added any) error { return m.Update(added) }

func (m *store) Update(updated any) error {
	obj := updated.(item).Object
	m.mu.Lock()
	defer m.mu.Unlock()
	var before metav1.Object
	m.objects, before = put(m.objects, obj)
	m.changed(before, obj)
	m.reached(obj.GetResourceVersion())
	return nil
}

// put enters an object in a sorted list, and returns the one that it replaces, if any.
func put(objects []metav1.Object, obj metav1.Object) (_ []metav1.Object, replaced metav1.Object) {
	i, found := slices.BinarySearchFunc(objects, obj, object.ByName)
	if !found {
		return slices.Insert(objects, i, obj), nil
	}
	replaced, objects[i] = objects[i], obj
	return objects, replaced
}

func (m *store) Delete(deleted any) error {
	obj := deleted.(item).Object
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changed(obj, nil)
	if i, found := slices.BinarySearchFunc(m.objects, obj, object.ByName); found {
		m.objects = slices.Delete(m.objects, i, i+1)
	}
	m.reached(obj.GetResourceVersion())
	return nil
}

func (m *store) Replace(items []any, version string) error {
	objects := make([]metav1.Object, len(items))
	for i, listed := range items {
		objects[i] = listed.(item).Object
	}
	slices.SortFunc(objects, object.ByName)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects = objects
	clear(m.ahead)
	m.reached(version)
	return nil
}

func (*store) Resync() error { return nil }

func (m *store) reached(version string) {
	m.version = parseVersion(version)
	maps.DeleteFunc(m.ahead, func(_ cache.ObjectName, obj metav1.Object) bool {
		return parseVersion(obj.GetResourceVersion()) <= m.version
	})
}

// advance takes in an object that was read directly, unless the watch knows better.
func (m *store) advance(obj metav1.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if parseVersion(obj.GetResourceVersion()) > m.version {
		m.ahead[cache.MetaObjectToName(obj)] = obj
	}
}

func (m *store) list() []metav1.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := slices.Clone(m.objects)
	for _, obj := range m.ahead {
		all, _ = put(all, obj)
	}
	return all
}

func (m *store) setState(synced bool, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.synced, m.fault = synced, fault
}

func (m *store) state() (synced bool, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.synced, m.fault
}
