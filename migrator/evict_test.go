package migrator_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func TestPodsThatServeVMsAreNeverEvicted(t *testing.T) {
	signs := []metav1.ObjectMeta{
		{Labels: map[string]string{"kubevirt.io": "virt-launcher"}},
		{Labels: map[string]string{"kubevirt.io": "hotplug-disk"}},
		{Labels: map[string]string{"kubevirt.io": "virt-exporter"}},
		{Labels: map[string]string{"kubevirt.io/created-by": "db-1"}},
		{Labels: map[string]string{"app": "containerized-data-importer"}},
		{Labels: map[string]string{"cdi.kubevirt.io": "importer"}},
		{Annotations: map[string]string{"kubevirt.io/domain": "db", "descheduler.alpha.kubernetes.io/evict": ""}},
		{OwnerReferences: []metav1.OwnerReference{{Kind: "VirtualMachineInstance"}}},
		{OwnerReferences: []metav1.OwnerReference{{Kind: "VirtualMachineExport"}}},
		{OwnerReferences: []metav1.OwnerReference{{Kind: "PersistentVolumeClaim"}}},
		{OwnerReferences: []metav1.OwnerReference{{Kind: "Pod", Name: "virt-launcher-db-x"}}},
	}
	for _, sign := range signs {
		w := newWorld(t, migrator.Evict)
		w.pod.Labels, w.pod.Annotations, w.pod.OwnerReferences = sign.Labels, sign.Annotations, sign.OwnerReferences
		w.wantResult(w.build().start(), migrator.Skipped, "never evicted")
		if w.count("create", "pods") > 0 {
			t.Errorf("evicted a pod with %v", &sign)
		}
	}
}

func TestEvictionIsRechecked(t *testing.T) {
	for detail, change := range map[string]func(*world){
		"the pod is gone":       func(w *world) { w.pod.Name = "other" },
		"replaced":              func(w *world) { w.pod.UID = "other" },
		"it has the annotation": func(w *world) { w.pod.Annotations = hold },
		"cordoned":              func(w *world) { w.to.Spec.Unschedulable = true },
	} {
		w := newWorld(t, migrator.Evict)
		change(w)
		w.wantResult(w.build().start(), migrator.Skipped, detail)
		if w.count("create", "pods") > 0 {
			t.Errorf("%s, but it was evicted", detail)
		}
	}
}

func TestWaitFindsTheReplacement(t *testing.T) {
	unready := replica("web-3", "b")
	unready.Status.Conditions = nil
	for _, c := range []struct {
		replacement *corev1.Pod
		result      migrator.Result
	}{
		{replica("web-3", "b"), migrator.Succeeded},
		{replica("web-3", "a"), migrator.Returned},
		{replica("web-3", ""), migrator.NotReplaced},
		{unready, migrator.NotReplaced},
	} {
		w := newWorld(t, migrator.Evict)
		w.objects = append(w.objects, replica("web-2", "c"))
		w.request.GracePeriod = new(int64(7))
		var options *metav1.DeleteOptions
		w.build().kube.PrependReactor("create", "pods", func(a clienttesting.Action) (bool, runtime.Object, error) {
			options = a.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).DeleteOptions
			return true, nil, nil
		})
		w.clock.turns = []func(){func() { w.must(w.kube.Tracker().Add(c.replacement)) }}
		s, err := w.Wait(t.Context(), w.start(), nil)
		if err != nil || s.Result != c.result || s.Node != c.replacement.Spec.NodeName || !s.First {
			t.Errorf("got %+v, %v, want %s", s, err, c.result)
		}
		if *options.Preconditions.UID != "web-1" || *options.GracePeriodSeconds != 7 {
			t.Errorf("evicted with %v", options)
		}
		w.wantEvents(c.result)
	}
}

func TestAFinishedPodNeedsNoReplacement(t *testing.T) {
	w := newWorld(t, migrator.Evict)
	w.pod.Status.Phase = corev1.PodFailed
	w.wantResult(w.build().start(), migrator.Succeeded, "no replacement")
	w.wantEvents(migrator.Succeeded)
}

func TestABudgetIsNamedAndAskedOnce(t *testing.T) {
	refusal := apierrors.NewTooManyRequests("Cannot evict pod", 1).ErrStatus
	refusal.APIVersion, refusal.Kind = "v1", "Status"
	refusal.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web-pdb needs 2 healthy pods"}}
	w := newWorld(t, migrator.Evict)
	w.pod.OwnerReferences = nil
	var evictions atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		var answer any = node("b")
		switch path := strings.TrimPrefix(in.URL.Path, "/api/v1/namespaces/shop"); path {
		case "/pods/web-1":
			answer = w.pod
		case "/pods/web-1/eviction":
			evictions.Add(1)
			out.Header().Set("Retry-After", "1")
			out.WriteHeader(http.StatusTooManyRequests)
			answer = refusal
		}
		if err := json.NewEncoder(out).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	w.Migrator = migrator.New(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), nil, migrator.Options{})
	w.wantResult(w.start(), migrator.Skipped, "web-pdb")
	if n := evictions.Load(); n != 1 {
		t.Errorf("asked %d times", n)
	}
}
