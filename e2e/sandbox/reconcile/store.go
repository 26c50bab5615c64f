// Package reconcile is what the sandbox's controllers are made of: watched objects, a work
// queue, and a wait for a condition.
package reconcile

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// Object is a pointer to an API type.
type Object interface {
	runtime.Object
	metav1.Object
}

// Store holds all objects of one resource as last seen. They must not be changed.
type Store[T Object] struct{ cache.SharedIndexInformer }

// NewStore returns a store that fills once it runs.
func NewStore[T Object](client cache.Getter, resource string, example T) Store[T] {
	source := cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything())
	return Store[T]{cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{})}
}

// List returns all objects, in no order.
func (s Store[T]) List() []T { return typed[T](s.GetStore().List()) }

// Get returns nil for an object that the store does not hold.
func (s Store[T]) Get(key types.NamespacedName) T {
	object, _, _ := s.GetStore().GetByKey(cache.NamespacedNameAsObjectName(key).String())
	found, _ := object.(T)
	return found
}

// IndexByLabel prepares for WithLabel.
func (s Store[T]) IndexByLabel(label string) error {
	return s.AddIndexers(cache.Indexers{label: func(object any) ([]string, error) {
		if value, ok := object.(T).GetLabels()[label]; ok {
			return []string{value}, nil
		}
		return nil, nil
	}})
}

// WithLabel returns the objects that have a value for an indexed label.
func (s Store[T]) WithLabel(label, value string) []T {
	objects, err := s.GetIndexer().ByIndex(label, value)
	if err != nil {
		panic(err) // IndexByLabel was not called
	}
	return typed[T](objects)
}

// OnChange calls back, in order, with each version of each object. The last one is gone.
func (s Store[T]) OnChange(changed func(object T, gone bool)) error {
	_, err := s.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(object.(T), false) },
		UpdateFunc: func(_, object any) { changed(object.(T), false) },
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			changed(object.(T), true)
		},
	})
	return err
}

func typed[T Object](objects []any) []T {
	all := make([]T, len(objects))
	for i, object := range objects {
		all[i] = object.(T)
	}
	return all
}

// Key names an object to a store or a queue.
func Key(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Revision orders the versions of objects. With etcd, a resource version is always a number.
func Revision(resourceVersion string) int {
	n, _ := strconv.Atoi(resourceVersion)
	return n
}
