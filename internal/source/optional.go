package source

import (
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Cluster API serves Machines in one of two versions, or in both.
var (
	hyperShift    = schema.GroupVersion{Group: "hypershift.openshift.io", Version: "v1beta1"}
	ClusterAPI    = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	OldClusterAPI = schema.GroupVersion{Group: ClusterAPI.Group, Version: "v1beta1"}

	machineHandling = handle(nil, func(o *object.Lists) *[]*object.Machine { return &o.Machines })
)

var csiNodeKind = &Kind{
	"CSINode", storagev1.SchemeGroupVersion.WithResource("csinodes"), clusterWide,
	handle(trimCSINode, func(o *object.Lists) *[]*storagev1.CSINode { return &o.CSINodes }),
}

// SchedulerKind is OpenShift's cluster-wide scheduler config.
var SchedulerKind = &Kind{
	"Scheduler",
	schema.GroupVersionResource{Group: "config.openshift.io", Version: "v1", Resource: "schedulers"},
	clusterWide,
	handle(nil, func(o *object.Lists) *[]*object.OpenShiftScheduler { return &o.Schedulers }),
}

// optionalKinds are those without which a plan stops no VM, so that no failure to read one may stop a plan.
var optionalKinds = []*Kind{
	csiNodeKind, SchedulerKind,
	{
		"NodePool", hyperShift.WithResource("nodepools"), Namespaced,
		handle(nil, func(o *object.Lists) *[]*object.NodePool { return &o.NodePools }),
	},
	{
		"HostedCluster", hyperShift.WithResource("hostedclusters"), Namespaced,
		handle(nil, func(o *object.Lists) *[]*object.HostedCluster { return &o.HostedClusters }),
	},
	{"Machine", ClusterAPI.WithResource("machines"), Namespaced, machineHandling},
	{"Machine", OldClusterAPI.WithResource("machines"), Namespaced, machineHandling},
}

// Optional reports whether a plan may go ahead without the kind.
func (k *Kind) Optional() bool { return slices.Contains(optionalKinds, k) }

// Missed returns the warning for an optional kind that could not be read. Its absence earns none. Nor does
// having no right to one that most clusters lack, since the server refuses before it looks.
func (k *Kind) Missed(err error) []string {
	if err == nil || apierrors.IsNotFound(err) || (apierrors.IsForbidden(err) && !k.BuiltIn()) {
		return nil
	}
	risk := "a VM that is about to be deleted may be moved"
	switch k {
	case csiNodeKind:
		risk = "a workload may be sent to a node that cannot attach its volumes"
	case SchedulerKind:
		risk = "OpenShift's default node selector and scheduler profile are unknown"
	}
	return []string{fmt.Sprintf("%s cannot be read, so %s: %v", k.Resource.GroupResource(), risk, err)}
}
