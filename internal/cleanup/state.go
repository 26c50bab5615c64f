package cleanup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

const (
	operatorNamespace, policyName = "openshift-kube-descheduler-operator", "cluster"
	conditionPrefix               = "VirtRebalancer"
)

var kubeDeschedulers = schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1", Resource: "kubedeschedulers"}

func (c *cleaner) taints(ctx context.Context) error {
	descheduler, err := kube.NewLive(c.Clients).Descheduler(ctx)
	if err != nil {
		return err
	}
	keys := []softtaint.Key{softtaint.Compacting}
	switch {
	case descheduler.Tainting:
		c.warn("the load taints are left alone, since OpenShift's descheduler operator manages them")
	case descheduler.MayTaint:
		c.warn("the load taints are left alone, since OpenShift's descheduler operator may manage them; " + kube.DeschedulerRight)
	default:
		keys = append(keys, softtaint.Appropriate, softtaint.Overutilized)
	}
	take := softtaint.New(c.Kube.CoreV1().Nodes()).Clear
	if c.DryRun {
		take = c.findTaints
	}
	changes, err := take(ctx, keys...)
	for _, change := range changes {
		for _, key := range change.Remove {
			c.removed(Item{Kind: "Node", Name: change.Node, Detail: "the taint " + string(key)})
		}
	}
	return err
}

func (c *cleaner) findTaints(ctx context.Context, keys ...softtaint.Key) ([]softtaint.Change, error) {
	nodes, err := c.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	var changes []softtaint.Change
	for i := range nodes.Items {
		node := &nodes.Items[i]
		carried := slices.DeleteFunc(slices.Clone(keys), func(key softtaint.Key) bool {
			soft := corev1.Taint{Key: string(key), Effect: corev1.TaintEffectPreferNoSchedule}
			return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&soft) })
		})
		changes = append(changes, softtaint.Change{Node: node.Name, Remove: carried})
	}
	return changes, nil
}

func (c *cleaner) conditions(ctx context.Context) error {
	client := c.Dynamic.Resource(kubeDeschedulers).Namespace(operatorNamespace)
	var ours []string
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := client.Get(ctx, policyName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var patch []byte
		if ours, patch, err = withoutOurConditions(object); err != nil || len(ours) == 0 || c.DryRun {
			return err
		}
		_, err = client.Patch(ctx, policyName, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err) && len(ours) == 0:
		// The right may have gone with the operator's namespace, and that must not block an uninstall.
		c.warn("the KubeDescheduler, if there is one, keeps virt-rebalancer's conditions: " + err.Error())
		return nil
	case err != nil:
		return fmt.Errorf("take virt-rebalancer's conditions off the KubeDescheduler: %w", err)
	}
	for _, kind := range ours {
		c.removed(Item{Kind: "KubeDescheduler", Namespace: operatorNamespace, Name: policyName, Detail: "the condition " + kind})
	}
	return nil
}

// withoutOurConditions names the version that was read, because a patch replaces the whole list.
func withoutOurConditions(object *unstructured.Unstructured) (ours []string, patch []byte, err error) {
	all, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions") // what is no list holds none of ours
	others := slices.DeleteFunc(all, func(condition any) bool {
		fields, _ := condition.(map[string]any)
		kind, _ := fields["type"].(string)
		if !strings.HasPrefix(kind, conditionPrefix) {
			return false
		}
		ours = append(ours, kind)
		return true
	})
	patch, err = json.Marshal(map[string]map[string]any{
		"metadata": {"resourceVersion": object.GetResourceVersion()},
		"status":   {"conditions": others},
	})
	return ours, patch, err
}

func (c *cleaner) history(ctx context.Context) error {
	return remove(ctx, c, c.Kube.CoreV1().ConfigMaps(c.Namespace), Item{Kind: "ConfigMap", Namespace: c.Namespace, Name: history.Name})
}

func (c *cleaner) lease(ctx context.Context) error {
	return remove(ctx, c, c.Kube.CoordinationV1().Leases(c.Namespace), Item{Kind: "Lease", Namespace: c.Namespace, Name: leaseName})
}

type objectClient[T any] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error
}

func remove[T any](ctx context.Context, c *cleaner, client objectClient[T], item Item) error {
	_, err := client.Get(ctx, item.Name, metav1.GetOptions{})
	if err == nil && !c.DryRun {
		err = client.Delete(ctx, item.Name, metav1.DeleteOptions{})
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("remove the %s %s/%s: %w", item.Kind, item.Namespace, item.Name, err)
	}
	c.removed(item)
	return nil
}
