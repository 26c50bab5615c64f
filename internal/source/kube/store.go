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

// item passes an object through a reflector, which wants a runtime.Object where a trimmed object is not one.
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

func (s *store) Add(added any) error { return s.Update(added) }

func (s *store) Update(updated any) error {
	obj := updated.(item).Object
	s.mu.Lock()
	defer s.mu.Unlock()
	var before metav1.Object
	s.objects, before = put(s.objects, obj)
	s.changed(before, obj)
	s.reached(obj.GetResourceVersion())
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

func (s *store) Delete(deleted any) error {
	obj := deleted.(item).Object
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed(obj, nil)
	if i, found := slices.BinarySearchFunc(s.objects, obj, object.ByName); found {
		s.objects = slices.Delete(s.objects, i, i+1)
	}
	s.reached(obj.GetResourceVersion())
	return nil
}

func (s *store) Replace(items []any, version string) error {
	objects := make([]metav1.Object, len(items))
	for i, listed := range items {
		objects[i] = listed.(item).Object
	}
	slices.SortFunc(objects, object.ByName)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects = objects
	clear(s.ahead)
	s.reached(version)
	return nil
}

func (*store) Resync() error { return nil }

func (s *store) reached(version string) {
	s.version = parseVersion(version)
	maps.DeleteFunc(s.ahead, func(_ cache.ObjectName, obj metav1.Object) bool {
		return parseVersion(obj.GetResourceVersion()) <= s.version
	})
}

// advance takes in an object that was read directly, unless the watch knows better.
func (s *store) advance(obj metav1.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if parseVersion(obj.GetResourceVersion()) > s.version {
		s.ahead[cache.MetaObjectToName(obj)] = obj
	}
}

func (s *store) list() []metav1.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.Clone(s.objects)
	for _, obj := range s.ahead {
		all, _ = put(all, obj)
	}
	return all
}

func (s *store) setState(synced bool, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.synced, s.fault = synced, fault
}

func (s *store) state() (synced bool, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.synced, s.fault
}
