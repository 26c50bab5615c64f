package kube

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

func TestHyperShiftsObjectsReachTheSnapshot(t *testing.T) {
	objects := sampleObjects(t)
	s := cluster.Build(cluster.Input{Objects: objects})
	pools := []*cluster.NodePool{{
		Namespace: "clusters-blue", Name: "workers", HostedCluster: "blue", ControlPlane: "clusters-blue",
		Replicas: 3, Min: new(2), Max: new(6), OwnerGroup: &cluster.OwnerGroup{Kind: "NodePool", Name: "workers"},
	}}
	hosted := []*cluster.HostedCluster{{Namespace: "clusters-blue", Name: "blue", MaxNodesTotal: new(12)}}
	if diff := cmp.Diff(pools, s.NodePools) + cmp.Diff(hosted, s.HostedClusters); diff != "" {
		t.Error(diff)
	}
	if m := objects.Machines[0]; len(m.Annotations) != 2 || m.Spec.InfrastructureRef.Name != "workers-fghij" {
		t.Errorf("got the Machine %+v", m)
	}
}

// emptyLists serves every kind as empty, and holds watches open, wherever the overrides do not answer.
func emptyLists(t *testing.T, overrides map[string]http.HandlerFunc) *Live {
	return connect(t, func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(source.Kinds, func(k *source.Kind) bool {
			return r.URL.Path == apiPath(k.Resource.GroupVersion())+"/"+k.Resource.Resource
		})
		switch {
		case r.FormValue("watch") == "true":
			answer(200, "")(w, r)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case overrides[r.URL.Path] != nil:
			overrides[r.URL.Path](w, r)
		case i >= 0:
			paged(source.Kinds[i])(w, r)
		default:
			status(404, "NotFound")(w, r)
		}
	})
}

func TestMachinesAreOptionalAndReadInOneVersion(t *testing.T) {
	const newer, older = "/apis/cluster.x-k8s.io/v1beta2/machines", "/apis/cluster.x-k8s.io/v1beta1/machines"
	one := answer(200, `{"kind": "MachineList", "items": [{"metadata": {"name": "m"}}]}`)
	for name, tc := range map[string]struct {
		newer, older       http.HandlerFunc
		machines, warnings int
	}{
		"both versions":  {one, one, 1, 0},
		"the older only": {status(404, "NotFound"), one, 1, 0},
		"absent":         {status(404, "NotFound"), status(404, "NotFound"), 0, 0},
		"forbidden":      {status(403, "Forbidden"), status(403, "Forbidden"), 0, 0},
		"failing":        {status(500, "InternalError"), status(404, "NotFound"), 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(how string, objects object.Lists, warnings []string, err error) {
				if err != nil || len(objects.Machines) != tc.machines || len(warnings) != tc.warnings ||
					tc.warnings > 0 && !strings.Contains(warnings[0], "machines.cluster.x-k8s.io") {
					t.Errorf("%s: got %d Machines, the warnings %q and the error %v", how, len(objects.Machines), warnings, err)
				}
			}
			live := emptyLists(t, map[string]http.HandlerFunc{newer: tc.newer, older: tc.older})
			objects, warnings, err := live.Objects(t.Context())
			check("listed", objects, warnings, err)
			watch := live.Watch(t.Context())
			defer watch.Stop()
			objects, warnings, err = watch.Objects(t.Context())
			check("watched", objects, warnings, err)
		})
	}
}

func TestOnlyAnOptionalKindThatIsAbsentIsAskedForSeldom(t *testing.T) {
	absent, down := apierrors.NewNotFound(schema.GroupResource{}, ""), apierrors.NewServiceUnavailable("starting")
	for _, tc := range []struct {
		kind    string
		failure error
		want    time.Duration
	}{
		{"NodePool", absent, longestAbsentRelist},
		{"NodePool", down, longestRelist},
		{"NodePool", nil, longestRelist},
		{"VirtualMachineInstance", absent, longestRelist},
	} {
		if got := (&informer{kind: kindNamed(tc.kind)}).longestPause(tc.failure); got != tc.want {
			t.Errorf("%s after %v: got %s, want %s", tc.kind, tc.failure, got, tc.want)
		}
	}
}
