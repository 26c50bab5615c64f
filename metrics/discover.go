package metrics

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// ErrNoRoute means that the cluster is not OpenShift, or has no Route to its Prometheus.
var ErrNoRoute = errors.New("the cluster has no OpenShift Route to Prometheus")

const routeNamespace, routeName = "openshift-monitoring", "prometheus-k8s"

var routes = schema.GroupVersionResource{Group: "route.openshift.io", Version: "v1", Resource: "routes"}

// Discover returns the URL of OpenShift's Prometheus, from the Route
// openshift-monitoring/prometheus-k8s, or ErrNoRoute. It does not contact that URL.
func Discover(ctx context.Context, client dynamic.Interface) (url string, err error) {
	const name = routeNamespace + "/" + routeName
	route, err := client.Resource(routes).Namespace(routeNamespace).Get(ctx, routeName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", ErrNoRoute
	case err != nil:
		return "", fmt.Errorf("find Prometheus by the Route %s: %w: allow reading that Route, or give the Prometheus URL", name, err)
	}
	host := routeHost(route)
	if host == "" {
		return "", fmt.Errorf("%w: %s has no host yet", ErrNoRoute, name)
	}
	// Always TLS, as OpenShift sets the Route up: callers send a token there.
	return "https://" + host, nil
}

// routeHost prefers the host that a router reports to the one that was asked for.
func routeHost(route *unstructured.Unstructured) string {
	ingresses, _, _ := unstructured.NestedSlice(route.Object, "status", "ingress")
	for _, ingress := range ingresses {
		fields, _ := ingress.(map[string]any)
		if host, _ := fields["host"].(string); host != "" {
			return host
		}
	}
	host, _, _ := unstructured.NestedString(route.Object, "spec", "host")
	return host
}
