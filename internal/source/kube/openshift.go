package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

const operatorNamespace = "openshift-kube-descheduler-operator"

// KubeDeschedulers is the resource that configures OpenShift's descheduler operator.
var KubeDeschedulers = schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1", Resource: "kubedeschedulers"}

// KubeDescheduler returns nil if there is none. One that may exist but cannot
// be read is an error, since a default in its place could move what it excludes.
func (l *Live) KubeDescheduler(ctx context.Context) (*unstructured.Unstructured, error) {
	request, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	object, err := l.clients.Dynamic.Resource(KubeDeschedulers).Namespace(operatorNamespace).Get(request, "cluster", metav1.GetOptions{})
	switch {
	case l.absent(ctx, KubeDeschedulers.GroupVersion(), err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("get the KubeDescheduler at %s: %w; let this user get %s in %s, or give --config",
			l.clients.Host, err, KubeDeschedulers.GroupResource(), operatorNamespace)
	case err != nil:
		return nil, l.explain("get the KubeDescheduler", err)
	}
	return object, nil
}

// Descheduler is what OpenShift's descheduler is doing.
type Descheduler struct {
	// Evicting is set while the descheduler runs, other than as a dry run.
	Evicting bool
	// Tainting is set while its soft tainter runs.
	Tainting bool
	// MayEvict and MayTaint are set where the operator may be installed, and reading that Deployment is forbidden.
	MayEvict, MayTaint bool
}

// DeschedulerRight is the fix for a Descheduler that may evict or taint.
const DeschedulerRight = "let this user get the Deployments descheduler and softtainter in " + operatorNamespace

// Descheduler looks at the descheduler's Deployments.
func (l *Live) Descheduler(ctx context.Context) (Descheduler, error) {
	descheduler, deschedulerHidden, err := l.operand(ctx, "descheduler")
	if err != nil {
		return Descheduler{}, err
	}
	// The operator's manifest spells it otherwise, but its code sets this name.
	tainter, tainterHidden, err := l.operand(ctx, "softtainter")
	if err != nil {
		return Descheduler{}, err
	}
	found := Descheduler{Evicting: running(descheduler) && !dryRun(descheduler), Tainting: running(tainter)}
	if (deschedulerHidden || tainterHidden) && l.mayHaveOperator(ctx) {
		found.MayEvict, found.MayTaint = deschedulerHidden, tainterHidden
	}
	return found, nil
}

// operand returns one of the operator's Deployments, or nil if it is absent or forbidden.
func (l *Live) operand(ctx context.Context, name string) (_ *appsv1.Deployment, hidden bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	deployment, err := l.clients.Kube.AppsV1().Deployments(operatorNamespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case l.outOfSight("Deployment "+name, err):
		return nil, apierrors.IsForbidden(err), nil
	case err != nil:
		return nil, false, l.explain("get Deployment "+operatorNamespace+"/"+name, err)
	}
	return deployment, false, nil
}

// mayHaveOperator is false without its API or its namespace. A server refuses before it looks, so a refusal tells neither.
func (l *Live) mayHaveOperator(ctx context.Context) bool {
	if !l.mayServe(ctx, KubeDeschedulers.GroupVersion()) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	_, err := l.clients.Kube.CoreV1().Namespaces().Get(ctx, operatorNamespace, metav1.GetOptions{})
	return !apierrors.IsNotFound(err)
}

// MayBeOpenShift is false of a server that lacks the API of OpenShift's Scheduler.
func (l *Live) MayBeOpenShift(ctx context.Context) bool {
	return l.mayServe(ctx, source.SchedulerKind.Resource.GroupVersion())
}

// running also counts a Deployment that is starting or stopping, as it could act at any moment.
func running(d *appsv1.Deployment) bool {
	return d != nil && (d.Spec.Replicas == nil || *d.Spec.Replicas > 0 || d.Status.Replicas > 0)
}

func dryRun(d *appsv1.Deployment) bool {
	var dry bool
	for _, c := range d.Spec.Template.Spec.Containers {
		for _, arg := range slices.Concat(c.Command, c.Args) {
			if flag, value, valued := strings.Cut(arg, "="); flag == "--dry-run" {
				on, _ := strconv.ParseBool(value) // what is not plainly a dry run is none
				dry = on || !valued
			}
		}
	}
	return dry
}
