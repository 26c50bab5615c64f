package metrics_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// route is what the API server answers for one Route.
type route struct {
	status int
	fields string
}

func TestDiscover(t *testing.T) {
	at := func(host string) route { return route{200, `"spec":{"host":"` + host + `"}`} }
	absent, forbidden, hostless := route{404, `"spec":{}`}, route{403, `"spec":{}`}, route{200, `"spec":{}`}
	for name, tc := range map[string]struct {
		thanos, prometheus route
		// want is the Route and its URL, and says what an error other than ErrNoRoute has to mention.
		want, says string
	}{
		"both": {thanos: at("thanos.invalid"), prometheus: at("replica.invalid"), want: "thanos-querier https://thanos.invalid"},
		"admitted under another host": {
			thanos: route{200, `"spec":{"host":"asked.invalid"},"status":{"ingress":[{"host":"given.invalid"}]}`}, want: "thanos-querier https://given.invalid",
		},
		"no Thanos":                        {thanos: absent, prometheus: at("replica.invalid"), want: "prometheus-k8s https://replica.invalid"},
		"Thanos has no host":               {thanos: hostless, prometheus: at("replica.invalid"), want: "prometheus-k8s https://replica.invalid"},
		"an older role":                    {thanos: forbidden, prometheus: at("replica.invalid"), want: "prometheus-k8s https://replica.invalid"},
		"an older role, without OpenShift": {thanos: forbidden, prometheus: absent},
		"no host":                          {thanos: hostless, prometheus: hostless},
		"not OpenShift":                    {thanos: absent, prometheus: absent},
		"no right":                         {thanos: forbidden, prometheus: forbidden, says: "allow reading the Route thanos-querier, or give the Prometheus URL"},
		"a passing failure":                {thanos: route{500, `"spec":{}`}, prometheus: at("replica.invalid"), says: "openshift-monitoring/thanos-querier"},
	} {
		t.Run(name, func(t *testing.T) {
			const path = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/"
			client := dynamic.NewForConfigOrDie(&rest.Config{Host: serve(t, func(w http.ResponseWriter, r *http.Request) {
				answer := map[string]route{path + "thanos-querier": tc.thanos, path + "prometheus-k8s": tc.prometheus}[r.URL.Path]
				w.Header().Set("Content-Type", "application/json")
				reply(answer.status, `{"apiVersion":"route.openshift.io/v1","kind":"Route",`+answer.fields+`}`)(w, r)
			})})
			found, url, err := metrics.DiscoverRoute(t.Context(), client)
			if got := strings.TrimSpace(found + " " + url); got != tc.want || errors.Is(err, metrics.ErrNoRoute) != (tc.want+tc.says == "") {
				t.Errorf("got %q and %v, want %q", got, err, tc.want)
			}
			if tc.says != "" {
				wantError(t, err, tc.says)
			}
			if plain, _ := metrics.Discover(t.Context(), client); plain != url {
				t.Errorf("Discover gives %q, and DiscoverRoute %q", plain, url)
			}
		})
	}
}
