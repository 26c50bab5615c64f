package model

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// evacuationController starts the migrations that take VMs off a node.
type evacuationController struct {
	api    *client
	config *clusterConfig
	jobs   *jobStore
}

// sync moves VMs that an eviction has marked, or whose node has the drain taint.
func (c *evacuationController) sync(ctx context.Context) (err error) {
	drain := corev1.Taint{Key: *c.config.migrations().NodeDrainTaintKey, Effect: corev1.TaintEffectNoSchedule}
	draining := map[string]bool{}
	for _, node := range c.api.Nodes.List() {
		draining[node.Name] = slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&drain) })
	}
	for _, vmi := range c.api.VMIs.List() {
		node, strategy := vmi.Status.NodeName, evictionStrategy(vmi)
		switch {
		case !draining[node] && vmi.Status.EvacuationNodeName != node:
		case strategy == virtv1.EvictionStrategyExternal, strategy == virtv1.EvictionStrategyNone, !c.jobs.mayMigrate(vmi):
		case !c.config.version.AtLeast(kubevirt.V19) && c.jobs.freeSlots(node) <= c.jobs.waitingOn(node):
			// From v1.9 all evacuations are created at once, and queue.
		default:
			err = errors.Join(err, c.jobs.startMigration(ctx, vmi, "kubevirt-evacuation-", virtv1.EvacuationMigrationAnnotation, node))
		}
	}
	return err
}
