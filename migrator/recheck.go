package migrator

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// checker holds a request against the live cluster.
type checker struct{ *client }

// checkWorkload holds the checks that VMs and pods share.
func checkWorkload(r Request, workload metav1.ObjectMeta, node string) error {
	switch {
	case workload.UID != r.UID:
		return refusal("it has been replaced by another of the same name")
	case workload.DeletionTimestamp != nil:
		return refusal("it is being deleted")
	case node != r.From:
		return refusal(fmt.Sprintf("it is on %q, no longer on %s", node, r.From))
	}
	return checkHold("it", workload)
}

func checkHold(what string, object metav1.ObjectMeta) error {
	if wellknown.Held(&object) {
		return refusal(what + " has the annotation " + wellknown.HoldAnnotation)
	}
	return nil
}

// checkPlaces checks the namespace and both nodes. It returns the destination, if r has one.
func (c *checker) checkPlaces(ctx context.Context, r Request) (*corev1.Node, error) {
	namespace, err := c.kube.CoreV1().Namespaces().Get(ctx, r.Namespace, metav1.GetOptions{})
	if err == nil {
		err = checkHold("namespace "+r.Namespace, namespace.ObjectMeta)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("check its namespace: %w", err)
	}
	if _, err := c.unheldNode(ctx, r.From); err != nil || r.To == "" {
		return nil, err
	}
	to, err := c.unheldNode(ctx, r.To)
	if err != nil {
		return nil, err
	}
	if why := closed(to, r); why != "" {
		return nil, refusal(why)
	}
	return to, nil
}

func (c *checker) unheldNode(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := c.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, readError("node "+name, err)
	}
	return node, checkHold("node "+name, node.ObjectMeta)
}

// selectorFor returns a node selector that matches this node alone.
// A node's hostname label need not be its name, nor be unique.
func (c *checker) selectorFor(ctx context.Context, node *corev1.Node) (labels.Set, error) {
	hostname := node.Labels[corev1.LabelHostname]
	if hostname == "" {
		return nil, refusal("node " + node.Name + " has no label " + corev1.LabelHostname)
	}
	selector := labels.Set{corev1.LabelHostname: hostname}
	matches, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("list nodes with %s: %w", selector, err)
	}
	for i := range matches.Items {
		if other := matches.Items[i].Name; other != node.Name {
			return nil, refusal(fmt.Sprintf("nodes %s and %s share the label %s", node.Name, other, selector))
		}
	}
	return selector, nil
}

// readError makes a refusal of an object that is gone.
func readError(what string, err error) error {
	if apierrors.IsNotFound(err) {
		return refusal(what + " is gone")
	}
	return fmt.Errorf("read %s: %w", what, err)
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func podFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// podCondition returns the zero condition if the pod has none of that type.
func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
