package migrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// closed says why a node should take no workload at all, or returns "".
func closed(node *corev1.Node, r Request) string {
	switch {
	case node.DeletionTimestamp != nil:
		return "node " + node.Name + " is being deleted"
	case node.Spec.Unschedulable:
		return "node " + node.Name + " is cordoned"
	case !nodeReady(node):
		return "node " + node.Name + " is not Ready"
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == r.drainTaint() && barring(&t) }):
		return "node " + node.Name + " has the taint " + r.drainTaint()
	}
	return ""
}

func barring(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// watchDestination cancels a migration whose destination has been closed since it began. The scheduler does not
// look again once the target pod is bound, so the VM would land in a drain, whose eviction may restart it.
func (f *follower) watchDestination(ctx context.Context, vmim *migration) (Status, error) {
	why, err := f.whyClosed(ctx, vmim)
	if err != nil || why == "" {
		return statusOf(vmim), err
	}
	return f.cancel(ctx, vmim, ending{Result: Withdrawn, Detail: "cancelled because " + why})
}

func (f *follower) whyClosed(ctx context.Context, vmim *migration) (string, error) {
	targets, err := f.targetPods(ctx, vmim)
	if err != nil {
		return "", err
	}
	var name string
	r, _ := RequestOf(vmim)
	if r.pinned() {
		name = r.To
	}
	if len(targets) > 0 {
		name = cmp.Or(targets[0].Spec.NodeName, name)
	}
	if name == "" {
		return "", nil
	}
	node, err := f.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "node " + name + " is gone", nil
	case err != nil:
		return "", fmt.Errorf("read node %s: %w", name, err)
	case closed(node, r) != "" || len(targets) == 0:
		return closed(node, r), nil
	}
	// Only the target pod shows all that the VM tolerates, since admission adds to that.
	const comparisons = true
	if taint, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, targets[0].Spec.Tolerations, barring, comparisons); found {
		return "node " + name + " has the taint " + taint.ToString(), nil
	}
	return "", nil
}
