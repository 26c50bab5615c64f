package metrics_test

import (
	"errors"
	"net/http"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func discover(t *testing.T, status int, fields string) (string, error) {
	t.Helper()
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if want := "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/prometheus-k8s"; r.URL.Path != want {
			t.Errorf("asked for %s, want %s", r.URL.Path, want)
		}
		w.Header().Set("Content-Type", "application/json")
		reply(status, `{"apiVersion":"route.openshift.io/v1","kind":"Route",`+fields+`}`)(w, r)
	})
	return metrics.Discover(t.Context(), dynamic.NewForConfigOrDie(&rest.Config{Host: host}))
}

func TestDiscover(t *testing.T) {
	for _, tc := range []struct {
		name         string
		status       int
		fields, want string
		wantErr      error
	}{
		{"admitted", 200, `"spec":{"host":"asked.invalid"},"status":{"ingress":[{"host":"given.invalid"}]}`, "https://given.invalid", nil},
		{"not yet admitted", 200, `"spec":{"host":"asked.invalid"}`, "https://asked.invalid", nil},
		{"no host", 200, `"spec":{}`, "", metrics.ErrNoRoute},
		{"not OpenShift", 404, `"spec":{}`, "", metrics.ErrNoRoute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, err := discover(t, tc.status, tc.fields); got != tc.want || !errors.Is(err, tc.wantErr) {
				t.Errorf("got %q, %v; want %q, %v", got, err, tc.want, tc.wantErr)
			}
		})
	}
}

func TestDiscoverForbidden(t *testing.T) {
	_, err := discover(t, http.StatusForbidden, `"spec":{}`)
	wantError(t, err, "openshift-monitoring/prometheus-k8s", "give the Prometheus URL")
	if errors.Is(err, metrics.ErrNoRoute) {
		t.Error("a refusal passes for a cluster without the Route")
	}
}
