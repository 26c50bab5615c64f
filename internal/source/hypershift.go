package source

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

var (
	hyperShift    = schema.GroupVersion{Group: "hypershift.openshift.io", Version: "v1beta1"}
	clusterAPI    = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	oldClusterAPI = schema.GroupVersion{Group: clusterAPI.Group, Version: "v1beta1"}

	machineHandling = handle(nil, func(o *cluster.Objects) *[]*cluster.Machine { return &o.Machines })
)

var hyperShiftKinds = []*kind{
	{
		"NodePool", hyperShift.WithResource("nodepools"), namespaced,
		handle(nil, func(o *cluster.Objects) *[]*cluster.NodePoolObject { return &o.NodePools }),
	},
	{
		"HostedCluster", hyperShift.WithResource("hostedclusters"), namespaced,
		handle(nil, func(o *cluster.Objects) *[]*cluster.HostedClusterObject { return &o.HostedClusters }),
	},
	{"Machine", clusterAPI.WithResource("machines"), namespaced, machineHandling},
	{"Machine", oldClusterAPI.WithResource("machines"), namespaced, machineHandling},
}

// optional reports whether a plan is sound without the kind, so that no failure to read it may stop one.
func (k *kind) optional() bool {
	return k.resource.Group == hyperShift.Group || k.resource.Group == clusterAPI.Group
}

// missed returns the warning for an optional kind that could not be read. Its absence, or having no right to it, earns none.
func (k *kind) missed(err error) []string {
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	}
	return []string{fmt.Sprintf("%s cannot be read, so a VM that is about to be deleted may be moved: %v", k.resource.GroupResource(), err)}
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
