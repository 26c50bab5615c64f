package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

const (
	// conditionPrefix tells virt-rebalancer's conditions from the operator's in a KubeDescheduler.
	conditionPrefix = "VirtRebalancer"
	// maxMessage is the most that an Event may hold.
	maxMessage    = 1024
	statusTimeout = 10 * time.Second
)

type condition struct {
	kind            string
	holds           bool
	reason, message string
}

func (c *settings) condition() condition {
	switch {
	case c.fault == nil:
		return condition{api.ConfigValid, true, "Valid", strings.Join(c.warnings, "; ")}
	case c.policy != nil:
		return condition{api.ConfigValid, false, "InvalidConfig", "the last good policy stays in force: " + c.fault.Error()}
	}
	return condition{api.ConfigValid, false, "InvalidConfig", c.fault.Error()}
}

func (s state) condition() condition {
	return condition{api.Acting, s.acts(), s.reason, s.message}
}

func (c condition) status() metav1.ConditionStatus {
	if c.holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// setIn leaves every other condition as it is, and uses only the fields that OpenShift's schema keeps.
func (c condition) setIn(conditions []any) (_ []any, changed bool) {
	kind, status := conditionPrefix+c.kind, string(c.status())
	i := slices.IndexFunc(conditions, func(item any) bool {
		fields, _ := item.(map[string]any)
		return fields["type"] == kind
	})
	if i < 0 {
		i, conditions = len(conditions), append(conditions, map[string]any{"type": kind})
	}
	fields := conditions[i].(map[string]any)
	if fields["status"] != status {
		fields["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	}
	for name, want := range map[string]string{"status": status, "reason": c.reason, "message": shortened(c.message)} {
		// The operator drops an empty message when it writes the list back.
		if got, _ := fields[name].(string); got != want {
			fields[name], changed = want, true
		}
	}
	return conditions, changed
}

func shortened(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage-len("...")] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

// writeConditions writes only on a change, and only over the version that was read.
func (c *Controller) writeConditions(ctx context.Context, object *unstructured.Unstructured, wanted ...condition) error {
	if object == nil {
		return nil
	}
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	var stale bool
	for _, want := range wanted {
		var changed bool
		conditions, changed = want.setIn(conditions)
		stale = stale || changed
	}
	if !stale {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	err := unstructured.SetNestedSlice(object.Object, conditions, "status", "conditions")
	if err == nil {
		client := c.Site.Clients().Dynamic.Resource(kube.KubeDeschedulers).Namespace(object.GetNamespace())
		_, err = client.UpdateStatus(ctx, object, metav1.UpdateOptions{})
	}
	if err != nil && !apierrors.IsConflict(err) { // the next step reads it afresh
		return fmt.Errorf("set the KubeDescheduler's conditions: %w", err)
	}
	return nil
}

// event is about the policy's object or, where there is none, the Lease.
func (c *Controller) event(object *unstructured.Unstructured, kind string, about condition) {
	subject := &corev1.ObjectReference{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: c.Namespace, Name: kube.LeaseName}
	if object != nil {
		subject = &corev1.ObjectReference{
			APIVersion: object.GetAPIVersion(), Kind: object.GetKind(),
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		}
	}
	c.events.Event(subject, kind, about.reason, shortened(about.message))
}
