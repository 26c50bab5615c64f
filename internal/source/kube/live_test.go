package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// routes are answers by the last element of a request's path.
type routes map[string]http.HandlerFunc

func connect(t *testing.T, handler http.HandlerFunc) *Live {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return dial(t, server.URL)
}

func dial(t *testing.T, url string) *Live {
	t.Helper()
	clients, err := NewClients(&rest.Config{Host: url})
	if err != nil {
		t.Fatal(err)
	}
	return NewLive(clients)
}

// serveSample serves the sample dump, one object a page, wherever the overrides do not answer.
func serveSample(t *testing.T, overrides routes) *Live {
	t.Helper()
	data, err := os.ReadFile(sampleDump)
	if err != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Parse(sampleDump, data)
	if err != nil {
		t.Fatal(err)
	}
	lists := routes{}
	for _, k := range source.Kinds {
		var items []string
		for _, d := range documents {
			if d.GroupVersionKind() == k.Resource.GroupVersion().WithKind(k.Name) {
				items = append(items, string(d.JSON))
			}
		}
		lists[apiPath(k.Resource.GroupVersion())+"/"+k.Resource.Resource] = paged(k, items...)
	}
	return connect(t, func(w http.ResponseWriter, r *http.Request) {
		for _, handler := range []http.HandlerFunc{overrides[path.Base(r.URL.Path)], lists[r.URL.Path], status(404, "NotFound")} {
			if handler != nil {
				handler(w, r)
				return
			}
		}
	})
}

func paged(k *source.Kind, items ...string) http.HandlerFunc {
	if len(items) == 0 {
		items = []string{""}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.FormValue("continue"))
		next := ""
		if i+1 < len(items) {
			next = strconv.Itoa(i + 1)
		}
		answer(200, fmt.Sprintf(`{"apiVersion": %q, "kind": "%sList", "metadata": {"continue": %q}, "items": [%s]}`,
			k.Resource.GroupVersion(), k.Name, next, items[i]))(w, r)
	}
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func status(code int, reason string) http.HandlerFunc {
	return answer(code, fmt.Sprintf(
		`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": "it is %[2]s"}`, code, reason))
}

// inTurn gives each request the next answer, and the last from then on.
func inTurn(answers ...http.HandlerFunc) http.HandlerFunc {
	var served atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) { answers[min(int(served.Add(1)), len(answers))-1](w, r) }
}

func TestAClusterReadsAsItsDumpDoes(t *testing.T) {
	got, warnings, err := serveSample(t, nil).Objects(t.Context())
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	if diff := cmp.Diff(sampleObjects(t), got, cmpopts.IgnoreTypes(metav1.TypeMeta{})); diff != "" {
		t.Error(diff)
	}
}

func TestBuiltInKindsComeAsProtobufPagesAndOutliveAnExpiredToken(t *testing.T) {
	pods := func(name, next string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) || r.FormValue("limit") == "" {
				t.Errorf("asked for %s as %s", r.URL, r.Header.Get("Accept"))
			}
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(&corev1.PodList{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"},
				ListMeta: metav1.ListMeta{Continue: next},
				Items:    []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: name}}},
			}, w)
			if err != nil {
				t.Error(err)
			}
		}
	}
	live := serveSample(t, routes{"pods": inTurn(pods("gone", "1"), status(410, "Expired"), pods("a", "1"), pods("b", ""))})
	got, _, err := live.Objects(t.Context())
	if err != nil || len(got.Pods) != 2 || got.Pods[0].Name != "a" || got.Pods[1].Name != "b" {
		t.Errorf("got %v, %v", got.Pods, err)
	}
}

func TestAMigrationThatOverlapsTheReadIsUnderWay(t *testing.T) {
	migrations := func(phases ...string) http.HandlerFunc {
		var items []string
		for _, entry := range phases {
			name, phase, _ := strings.Cut(entry, "=")
			items = append(items, fmt.Sprintf(`{"metadata": {"name": %q}, "status": {"phase": %q}}`, name, phase))
		}
		return paged(source.MigrationKind, strings.Join(items, ","))
	}
	live := serveSample(t, routes{"virtualmachineinstancemigrations": inTurn(
		migrations("old=Succeeded", "ends=Running", "deleted=Running", "advances=Pending"),
		migrations("old=Succeeded", "ends=Succeeded", "advances=Scheduling", "begins=Pending", "brief=Succeeded"),
	)})
	objects, _, err := live.Objects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range objects.Migrations {
		got = append(got, m.Name+"="+string(m.Status.Phase))
	}
	want := []string{"old=Succeeded", "ends=Running", "deleted=Running", "advances=Scheduling", "begins=Pending", "brief=Running"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutKubeVirt(t *testing.T) {
	for _, refusal := range []http.HandlerFunc{status(404, "NotFound"), status(403, "Forbidden")} {
		got, warnings, err := serveSample(t, routes{
			"virtualmachineinstances": refusal, "virtualmachineinstancemigrations": refusal, "migrationpolicies": refusal, "kubevirts": refusal,
		}).Objects(t.Context())
		if err != nil || len(warnings) > 0 || len(got.Pods) != 1 || len(got.VMIs) != 0 {
			t.Errorf("got %v, %q, %v", got, warnings, err)
		}
	}
}

func TestServerFaultsNameTheCauseAndTheFix(t *testing.T) {
	forbidden := status(403, "Forbidden")
	for want, faults := range map[string]routes{
		"it is Forbidden; bind this user to a ClusterRole that may list pods, virtualmachineinstancemigrations.kubevirt.io": {
			"pods": forbidden, "virtualmachineinstancemigrations": forbidden, "v1": answer(200, "{}"),
		},
		"log in again":                        {"nodes": status(401, "Unauthorized")},
		"names an API server":                 {"nodes": status(404, "NotFound")},
		"check the API server's health":       {"virtualmachineinstances": status(503, "ServiceUnavailable")},
		"is not a NodeList":                   {"nodes": answer(200, `{"apiVersion": "v1", "kind": "Pod"}`)},
		"is not a VirtualMachineInstanceList": {"virtualmachineinstances": answer(200, "<html>")},
		"KubeVirt kv: spec: want an object": {
			"kubevirts": answer(200, `{"kind": "KubeVirtList", "items": [{"kind": "KubeVirt", "metadata": {"name": "kv"}, "spec": 1}]}`),
		},
	} {
		live := serveSample(t, faults)
		_, _, err := live.Objects(t.Context())
		wantError(t, err, want, live.clients.Host)
	}
}

func TestAServerThatIsDownOrHung(t *testing.T) {
	fixture.Slow(t)
	down := httptest.NewServer(nil)
	down.Close()
	hung := connect(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	hung.timeout = 20 * time.Millisecond
	for want, live := range map[string]*Live{"check that the API server is up": dial(t, down.URL), "no answer in time": hung} {
		_, _, err := live.Objects(t.Context())
		wantError(t, err, want)
		_, err = live.KubeDescheduler(t.Context())
		wantError(t, err, want)
		_, err = live.Descheduler(t.Context())
		wantError(t, err, want)
	}
}

func TestKubeDescheduler(t *testing.T) {
	found, err := serveSample(t, routes{"cluster": answer(200,
		`{"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler", "spec": {"profiles": ["TopologyAndDuplicates"]}}`,
	)}).KubeDescheduler(t.Context())
	if found == nil || err != nil {
		t.Fatalf("found %v, error %v", found, err)
	}
	if p, _, err := config.Read(ClusterPolicy{KubeDescheduler: found}.Files()...); err != nil || len(p.Goals.Duplicates) != 1 {
		t.Errorf("got %+v, %v", p, err)
	}

	for name, absent := range map[string]routes{"no object": nil, "no API and no right": {"cluster": status(403, "Forbidden")}} {
		if found, err := serveSample(t, absent).KubeDescheduler(t.Context()); found != nil || err != nil {
			t.Errorf("%s: found %v, error %v", name, found, err)
		}
	}
	_, err = serveSample(t, routes{"cluster": status(403, "Forbidden"), "v1": answer(200, "{}")}).KubeDescheduler(t.Context())
	wantError(t, err, "get kubedeschedulers.operator.openshift.io", "--config")
}

func TestConflictingDescheduler(t *testing.T) {
	deployment := func(replicas int, arg string) http.HandlerFunc {
		return answer(200, fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment",
			"spec": {"replicas": %d, "template": {"spec": {"containers": [{"args": [%q]}]}}}}`, replicas, arg))
	}
	forbidden, served := status(403, "Forbidden"), answer(200, "{}")
	for name, tc := range map[string]struct {
		deployments routes
		want        Descheduler
	}{
		"absent":        {},
		"no API":        {deployments: routes{"descheduler": forbidden, operatorNamespace: forbidden}},
		"no namespace":  {deployments: routes{"descheduler": forbidden, "v1": served}},
		"forbidden":     {routes{"descheduler": forbidden, "softtainter": forbidden, "v1": served, operatorNamespace: forbidden}, Descheduler{MayEvict: true, MayTaint: true}},
		"an older role": {routes{"softtainter": forbidden, "v1": served, operatorNamespace: answer(200, `{"apiVersion": "v1", "kind": "Namespace"}`)}, Descheduler{MayTaint: true}},
		"scaled down":   {deployments: routes{"descheduler": deployment(0, ""), "softtainter": deployment(0, "")}},
		"bare dry run":  {deployments: routes{"descheduler": deployment(1, "--dry-run")}},
		"predictive":    {routes{"descheduler": deployment(1, "--dry-run=true"), "softtainter": deployment(1, "")}, Descheduler{Tainting: true}},
		"automatic":     {routes{"descheduler": deployment(1, "-v=2")}, Descheduler{Evicting: true}},
		"dry run off":   {routes{"descheduler": deployment(1, "--dry-run=false")}, Descheduler{Evicting: true}},
	} {
		if got, err := serveSample(t, tc.deployments).Descheduler(t.Context()); got != tc.want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
