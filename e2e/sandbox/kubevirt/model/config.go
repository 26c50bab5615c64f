package model

import (
	"cmp"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// clusterConfig is KubeVirt's version, its launcher image, and what the KubeVirt object says.
type clusterConfig struct {
	version  kubevirt.Version
	image    atomic.Pointer[string]
	installs reconcile.Store[*virtv1.KubeVirt]
}

func (c *clusterConfig) launcherImage() string { return *c.image.Load() }

func (c *clusterConfig) kubeVirt() *virtv1.KubeVirt {
	return cmp.Or(c.installs.Get(types.NamespacedName{Namespace: kubevirt.Namespace, Name: kubevirt.Namespace}), &virtv1.KubeVirt{})
}

func (c *clusterConfig) configuration() virtv1.KubeVirtConfiguration {
	return c.kubeVirt().Spec.Configuration
}

func (c *clusterConfig) developer() *virtv1.DeveloperConfiguration {
	return cmp.Or(c.configuration().DeveloperConfiguration, &virtv1.DeveloperConfiguration{})
}

// hasGate is for feature gates that are on by default from v1.9.
func (c *clusterConfig) hasGate(gate string) bool {
	return c.version.AtLeast(kubevirt.V19) || slices.Contains(c.developer().FeatureGates, gate)
}

// migrations returns the cluster's migration settings, with KubeVirt's defaults.
func (c *clusterConfig) migrations() *virtv1.MigrationConfiguration {
	m := cmp.Or(c.configuration().MigrationConfiguration.DeepCopy(), &virtv1.MigrationConfiguration{})
	m.ParallelMigrationsPerCluster = cmp.Or(m.ParallelMigrationsPerCluster, new(uint32(5)))
	m.ParallelOutboundMigrationsPerNode = cmp.Or(m.ParallelOutboundMigrationsPerNode, new(uint32(2)))
	m.CompletionTimeoutPerGiB, m.ProgressTimeout = cmp.Or(m.CompletionTimeoutPerGiB, new(int64(150))), cmp.Or(m.ProgressTimeout, new(int64(150)))
	m.BandwidthPerMigration = cmp.Or(m.BandwidthPerMigration, &resource.Quantity{})
	m.AllowAutoConverge, m.AllowPostCopy = cmp.Or(m.AllowAutoConverge, new(false)), cmp.Or(m.AllowPostCopy, new(false))
	m.NodeDrainTaintKey = cmp.Or(m.NodeDrainTaintKey, new("kubevirt.io/drain"))
	return m
}
