package source

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

var (
	hyperShift    = schema.GroupVersion{Group: "hypershift.openshift.io", Version: "v1beta1"}
	clusterAPI    = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	oldClusterAPI = schema.GroupVersion{Group: clusterAPI.Group, Version: "v1beta1"}

	machineHandling = handle(nil, func(o *object.Lists) *[]*object.Machine { return &o.Machines })
)

var csiNodeKind = &kind{
	"CSINode", storagev1.SchemeGroupVersion.WithResource("csinodes"), clusterWide,
	handle(trimCSINode, func(o *object.Lists) *[]*storagev1.CSINode { return &o.CSINodes }),
}

var schedulerKind = &kind{
	"Scheduler",
	schema.GroupVersionResource{Group: "config.openshift.io", Version: "v1", Resource: "schedulers"},
	clusterWide,
	handle(nil, func(o *object.Lists) *[]*object.OpenShiftScheduler { return &o.Schedulers }),
}

// optionalKinds are those without which a plan stops no VM, so that no failure to read one may stop a plan.
var optionalKinds = []*kind{
	csiNodeKind, schedulerKind,
	{
		"NodePool", hyperShift.WithResource("nodepools"), namespaced,
		handle(nil, func(o *object.Lists) *[]*object.NodePool { return &o.NodePools }),
	},
	{
		"HostedCluster", hyperShift.WithResource("hostedclusters"), namespaced,
		handle(nil, func(o *object.Lists) *[]*object.HostedCluster { return &o.HostedClusters }),
	},
	{"Machine", clusterAPI.WithResource("machines"), namespaced, machineHandling},
	{"Machine", oldClusterAPI.WithResource("machines"), namespaced, machineHandling},
}

func (k *kind) optional() bool { return slices.Contains(optionalKinds, k) }

// missed returns the warning for an optional kind that could not be read. Its absence earns none. Nor does
// having no right to one that most clusters lack, since the server refuses before it looks.
func (k *kind) missed(err error) []string {
	if err == nil || apierrors.IsNotFound(err) || (apierrors.IsForbidden(err) && !k.builtIn()) {
		return nil
	}
	risk := "a VM that is about to be deleted may be moved"
	switch k {
	case csiNodeKind:
		risk = "a workload may be sent to a node that cannot attach its volumes"
	case schedulerKind:
		risk = "OpenShift's default node selector and scheduler profile are unknown"
	}
	return []string{fmt.Sprintf("%s cannot be read, so %s: %v", k.resource.GroupResource(), risk, err)}
}

// superseded reports whether the server also has the kind's newer version, which is then read instead.
func (l *Live) superseded(ctx context.Context, k *kind) bool {
	if k.resource.GroupVersion() != oldClusterAPI {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return l.clients.Kube.CoreV1().RESTClient().Get().AbsPath(apiPath(clusterAPI), k.resource.Resource).Param("limit", "1").
		SetHeader("Accept", "application/json").Do(ctx).Error() == nil
}
