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

// The Routes to OpenShift's monitoring stack.
const (
	RouteNamespace = "openshift-monitoring"
	// ThanosRoute merges the history of Prometheus's two replicas.
	ThanosRoute = "thanos-querier"
	// PrometheusRoute leads to either replica, and one that has restarted may have no history.
	PrometheusRoute = "prometheus-k8s"
)

var routes = schema.GroupVersionResource{Group: "route.openshift.io", Version: "v1", Resource: "routes"}

// Discover returns the URL that DiscoverRoute finds.
func Discover(ctx context.Context, client dynamic.Interface) (url string, err error) {
	_, url, err = DiscoverRoute(ctx, client)
	return url, err
}

// DiscoverRoute returns the name and the URL of ThanosRoute or, where that is absent or may not be read,
// of PrometheusRoute. With neither it returns ErrNoRoute. It does not contact the URL.
func DiscoverRoute(ctx context.Context, client dynamic.Interface) (name, url string, err error) {
	name = ThanosRoute
	url, err = routeURL(ctx, client, name)
	// A passing failure is no reason to settle for less.
	if errors.Is(err, ErrNoRoute) || apierrors.IsForbidden(err) {
		name = PrometheusRoute
		url, err = routeURL(ctx, client, name)
	}
	switch {
	case errors.Is(err, ErrNoRoute):
		return "", "", err
	case apierrors.IsForbidden(err):
		return "", "", fmt.Errorf("find Prometheus by the Route %s/%s: %w: allow reading the Route %s, or give the Prometheus URL",
			RouteNamespace, name, err, ThanosRoute)
	case err != nil:
		return "", "", fmt.Errorf("find Prometheus by the Route %s/%s: %w: try again, or give the Prometheus URL", RouteNamespace, name, err)
	}
	return name, url, nil
}

func routeURL(ctx context.Context, client dynamic.Interface, name string) (string, error) {
	route, err := client.Resource(routes).Namespace(RouteNamespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", ErrNoRoute
	case err != nil:
		return "", err
	}
	host := routeHost(route)
	if host == "" {
		return "", fmt.Errorf("%w: %s/%s has no host yet", ErrNoRoute, RouteNamespace, name)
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
