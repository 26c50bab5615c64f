package migrator_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/client-go/kubevirt"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// The labels and annotations are a stored format: later versions must read this sample.
func TestStartRecordsTheRequest(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	w.request.Annotations = map[string]string{"team": "blue", "virt-rebalancer.io/to": "elsewhere"}
	s := w.start()
	want := &migration{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: s.Migration, UID: "vmim-1", ResourceVersion: "1",
			Labels: map[string]string{"virt-rebalancer.io/migration": "v1"},
			Annotations: map[string]string{
				"team": "blue", "virt-rebalancer.io/from": "a", "virt-rebalancer.io/to": "b",
				"virt-rebalancer.io/goal": "Load", "virt-rebalancer.io/reason": "a is hot",
				"virt-rebalancer.io/vmi-uid": "db-1", "virt-rebalancer.io/pinned": "true",
				"virt-rebalancer.io/started":                          "2026-01-01T00:00:00Z",
				"kubevirt.io/migrationUnschedulablePodTimeoutSeconds": "110",
				"kubevirt.io/migrationPendingPodTimeoutSeconds":       "110",
			},
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: "db", AddedNodeSelector: map[string]string{corev1.LabelHostname: "b.example"}},
	}
	list, err := w.virt.KubevirtV1().VirtualMachineInstanceMigrations(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: migrator.Selector})
	w.must(err)
	if diff := cmp.Diff([]migration{*want}, list.Items); diff != "" {
		t.Error(diff)
	}
	delete(w.request.Annotations, "virt-rebalancer.io/to")
	if got, ours := migrator.RequestOf(want); !ours || !cmp.Equal(got, w.request) {
		t.Errorf("read back %+v, %t", got, ours)
	}
}

func TestStartSkipsWhatNoLongerHolds(t *testing.T) {
	cases := map[string]func(*world){
		"the VM is gone":      func(w *world) { w.vm.Name = "other" },
		"replaced":            func(w *world) { w.vm.UID = "db-2" },
		"no longer on a":      func(w *world) { w.vm.Status.NodeName = "c" },
		"it is being deleted": func(w *world) { w.vm.DeletionTimestamp = new(metav1.Now()) },
		"not Running":         func(w *world) { w.vm.Status.Phase = virtv1.Scheduled },
		"not live-migratable": func(w *world) { w.vm.Status.Conditions[0].Status = "False" },
		"has not said":        func(w *world) { w.vm.Status.Conditions = nil },
		"evacuation":          func(w *world) { w.vm.Status.EvacuationNodeName = "a" },
		"volumes":             func(w *world) { w.vm.Status.MigratedVolumes = make([]virtv1.StorageMigratedVolumeInfo, 1) },
		"prefer-no-eviction": func(w *world) {
			w.vm.Annotations = map[string]string{"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""}
		},
		"too long":                  func(w *world) { w.vm.Name = strings.Repeat("x", 64); w.request.Name = w.vm.Name },
		"binds it":                  func(w *world) { w.vm.Spec.NodeSelector = w.from.Labels },
		"it has the annotation":     func(w *world) { w.vm.Annotations = hold },
		"node a has the annotation": func(w *world) { w.from.Annotations = hold },
		"node b has the annotation": func(w *world) { w.to.Annotations = hold },
		"node b is gone":            func(w *world) { w.to.Name = "c" },
		"cordoned":                  func(w *world) { w.to.Spec.Unschedulable = true },
		"not Ready":                 func(w *world) { w.to.Status.Conditions[0].Status = "Unknown" },
		"has no label":              func(w *world) { w.to.Labels = nil },
		"share the label":           func(w *world) { w.to.Labels = w.from.Labels },
		"namespace shop has": func(w *world) {
			w.objects = append(w.objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Annotations: hold}})
		},
		"2 live pods": func(w *world) {
			w.pod, w.objects = launcher(w.vm, "source", "a"), append(w.objects, launcher(w.vm, "target", "b"))
		},
		"theirs has not finished": func(w *world) { w.others = append(w.others, theirMigration()) },
	}
	for _, kind := range []virtv1.VirtualMachineInstanceConditionType{"Paused", "VolumesChange"} {
		cases[string(kind)] = func(w *world) {
			w.vm.Status.Conditions = append(w.vm.Status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: kind, Status: "True"})
		}
	}
	for detail, change := range cases {
		t.Run(detail, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate)
			change(w)
			w.wantResult(w.build().start(), migrator.Skipped, detail)
			if w.count("create", vmims) > 0 {
				t.Error("a migration was created")
			}
		})
	}
}

func theirMigration() *migration {
	return &migration{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "theirs"},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: "db"},
	}
}

func TestStartSeesABackupThatTheTypesLack(t *testing.T) {
	for completed, want := range map[bool]string{false: "backup", true: "cordoned"} {
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
			out.Header().Set("Content-Type", "application/json")
			if strings.HasSuffix(in.URL.Path, vmims) {
				fmt.Fprint(out, `{"items": []}`)
				return
			}
			fmt.Fprintf(out, `{"metadata": {"uid": "db-1"}, "status": {"phase": "Running", "nodeName": "a",
				"conditions": [{"type": "LiveMigratable", "status": "True"}],
				"changedBlockTracking": {"backupStatus": {"completed": %t}}}}`, completed)
		}))
		t.Cleanup(server.Close)
		w := newWorld(t, migrator.Migrate)
		w.to.Spec.Unschedulable = true
		w.Migrator = migrator.New(w.build().kube, kubevirt.NewForConfigOrDie(&rest.Config{Host: server.URL}), migrator.Options{})
		w.wantResult(w.start(), migrator.Skipped, want)
	}
}

func TestStartRefusesBadRequests(t *testing.T) {
	for want, change := range map[string]func(*migrator.Request){
		"unknown action": func(r *migrator.Request) { r.Action = "Delete" },
		"UID":            func(r *migrator.Request) { r.UID = "" },
		"needs To":       func(r *migrator.Request) { r.To = "" },
		"both a":         func(r *migrator.Request) { r.To = "a" },
		"negative":       func(r *migrator.Request) { r.GracePeriod = new(int64(-1)) },
	} {
		w := newWorld(t, migrator.Migrate).build()
		change(&w.request)
		if _, err := w.Start(t.Context(), w.request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStartUnpinnedWithALongNameAndNoEvents(t *testing.T) {
	w := newWorld(t, migrator.Migrate)
	w.vm.Name = strings.Repeat("x.", 31) + "x"
	w.request.Name, w.request.Unpinned, w.to.Labels = w.vm.Name, true, nil
	w.build().kube.PrependReactor("create", "events", failWith(errors.New("forbidden")))
	vmim := w.migration(w.start().Migration)
	if len(vmim.Name) > 63 || len(validation.IsDNS1123Subdomain(vmim.Name)) > 0 || vmim.Spec.AddedNodeSelector != nil {
		t.Errorf("created %s with the selector %v", vmim.Name, vmim.Spec.AddedNodeSelector)
	}
	w.land("c")
	w.advance(vmim.Name, virtv1.MigrationSucceeded)
	if s := w.follow(vmim.Name); s.Result != migrator.Succeeded || s.Node != "c" || !s.First {
		t.Errorf("got %+v", s)
	}
}

func TestStartTellsRefusalsFromErrors(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	w.virt.PrependReactor("create", vmims, failWith(apierrors.NewBadRequest("in-flight migration detected")))
	w.wantResult(w.start(), migrator.Skipped, "in-flight migration detected")

	w.virt.PrependReactor("create", vmims, failWith(apierrors.NewForbidden(vmimResource.GroupResource(), "", errors.New("no role"))))
	if _, err := w.Start(t.Context(), w.request); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want Forbidden", err)
	}
}

func TestALostAnswerIsNotDoubled(t *testing.T) {
	for _, lookupFails := range []bool{false, true} {
		w := newWorld(t, migrator.Migrate).build()
		w.virt.PrependReactor("create", vmims, func(a clienttesting.Action) (bool, runtime.Object, error) {
			w.must(w.virt.Tracker().Add(a.(clienttesting.CreateAction).GetObject()))
			return true, nil, errors.New("connection reset")
		})
		if lookupFails {
			w.virt.PrependReactor("get", vmims, failWith(errors.New("connection refused")))
		}
		if _, err := w.Start(t.Context(), w.request); (err != nil) != lookupFails {
			t.Errorf("lookup fails: %t, but the error is %v", lookupFails, err)
		}
		if s := w.start(); s.Done() || s.Migration == "" || w.count("create", vmims) != 1 {
			t.Errorf("got %+v after %d creates", s, w.count("create", vmims))
		}
	}
}
