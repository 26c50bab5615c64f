package migrator_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

func (w *world) namespaceLists() (n int) {
	for _, a := range w.kube.Actions() {
		if list, ok := a.(clienttesting.ListAction); ok && a.GetResource() == podResource {
			if by := list.GetListRestrictions(); by.Labels.Empty() && by.Fields.Empty() {
				n++
			}
		}
	}
	return n
}

func TestAnEvictionIsFollowedWithoutListingItsNamespace(t *testing.T) {
	for _, c := range []struct {
		kind, name, key, value string
		mostLists              int
	}{
		{"ReplicaSet", "web-5d8f7c", "pod-template-hash", "5d8f7c", 0},
		{"Job", "backup", "job-name", "backup", 0},
		{"StatefulSet", "web", "app", "web", 0},
		{"DaemonSet", "web", "app", "web", 0},
		{"ReplicaSet", "web-cache", "app", "web", 6},
		{"CloneSet", "web", "app", "web", 6},
	} {
		for _, resumed := range []bool{false, true} {
			w := newWorld(t, migrator.Evict)
			next := replica("web-2", "b")
			for _, pod := range []*corev1.Pod{w.pod, next} {
				pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = c.kind, c.name
				pod.Labels = map[string]string{c.key: c.value, "instance": pod.Name}
			}
			s := w.build().start()
			if resumed {
				w.Migrator = migrator.New(w.kube, w.virt, migrator.Options{Clock: w.clock})
				s = migrator.Status{Request: w.request, OwnerName: c.kind + "/" + c.name, Started: s.Started}
			}
			for range 30 {
				w.clock.turns = append(w.clock.turns, func() {})
			}
			next.CreationTimestamp = metav1.NewTime(s.Started)
			w.clock.turns = append(w.clock.turns, func() { w.must(w.kube.Tracker().Add(next)) })
			s, err := w.Wait(t.Context(), s, nil)
			if lists := w.namespaceLists(); err != nil || s.Result != migrator.Succeeded || lists > c.mostLists || s.Ended.Sub(s.Started) > time.Minute {
				t.Errorf("%s %s, resumed %t: got %+v and %v after %d lists of the namespace", c.kind, c.name, resumed, s, err, lists)
			}
		}
	}
}

func TestAnEvictionOutlastsOneFaultOfTheServer(t *testing.T) {
	for _, fault := range []error{apierrors.NewServiceUnavailable("restarting"), errors.New("connection reset")} {
		for wentThrough, want := range map[bool]int{false: 2, true: 1} {
			w := newWorld(t, migrator.Evict).build()
			tries := 0
			w.kube.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
				if tries++; tries > 1 {
					return true, nil, nil
				}
				if wentThrough {
					w.must(w.kube.Tracker().Delete(podResource, namespace, w.pod.Name))
				}
				return true, nil, fault
			})
			if s := w.start(); s.Done() || tries != want {
				t.Errorf("%v, went through %t: got %+v after %d tries", fault, wentThrough, s, tries)
			}
		}
	}
}
