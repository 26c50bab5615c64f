package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// status is what the leader tells of itself, on its Lease and in the RebalancePolicy.
type status struct {
	hotHosts  *int
	underWay  int
	lastCycle *metav1.Time
	// fault is that of the last cycle.
	fault error
	// blind is why the last step could not read what a cycle depends on.
	blind error
	// conditions keep the times of their transitions.
	conditions []metav1.Condition
}

func (s *status) cycled(pass *cycle.Pass, err error, now time.Time) {
	s.fault, s.lastCycle = err, new(metav1.NewTime(now.Truncate(time.Second)))
	if pass != nil {
		s.hotHosts = new(len(slices.DeleteFunc(slices.Clone(pass.Plan.Nodes), func(n plan.Node) bool { return n.Class != threshold.Hot })))
		s.moving(pass.Records())
	}
}

func (s *status) moving(records []move.Record) {
	s.underWay = len(slices.DeleteFunc(slices.Clone(records), func(r move.Record) bool { return !r.UnderWay() }))
}

func (s *status) cycleCondition() condition {
	if err := cmp.Or(s.blind, s.fault); err != nil {
		return condition{api.CycleSucceeded, false, "CycleFailed", err.Error()}
	}
	return condition{api.CycleSucceeded, true, "NoFault", ""}
}

// policyStatus starts from the conditions of the object, so that a new leader changes no transition time.
func (l *leader) policyStatus(stored api.PolicyStatus, generation int64) api.PolicyStatus {
	now := api.PolicyStatus{ObservedGeneration: generation, State: l.state.reason, MovesUnderWay: l.status.underWay, LastCycleTime: cmp.Or(l.status.lastCycle, stored.LastCycleTime)}
	if p := l.config.policy; p != nil {
		now.Mode, now.Sources = string(p.Mode), p.Sources
	}
	if l.state.plans() {
		now.HotHosts = l.status.hotHosts
	}
	if open := l.recommendations.Open(); open != nil {
		now.Recommendation = open.Name
	}
	if len(stored.Conditions) > 0 {
		l.status.conditions = stored.Conditions
	}
	now.Conditions = slices.Clone(l.status.conditions)
	for _, c := range []condition{l.config.condition(), l.state.condition(), l.status.cycleCondition()} {
		meta.SetStatusCondition(&now.Conditions, metav1.Condition{
			Type: c.kind, Status: c.status(), Reason: c.reason, Message: shortened(c.message),
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(l.session.Clock.Now().Truncate(time.Second)),
		})
	}
	l.status.conditions = now.Conditions
	return now
}

// publishStatus writes the RebalancePolicy's status only if more has changed than the time of the last cycle.
func (l *leader) publishStatus(ctx context.Context) error {
	object := l.objects.RebalancePolicy
	var stored struct {
		metav1.ObjectMeta `json:"metadata"`
		Status            api.PolicyStatus `json:"status"`
	}
	if object != nil {
		// What cannot be read is written afresh.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)
	}
	now := l.policyStatus(stored.Status, stored.Generation)
	l.lease.announce(now)
	if stored.Status.LastCycleTime != nil {
		stored.Status.LastCycleTime = now.LastCycleTime
	}
	if object == nil || equality.Semantic.DeepEqual(stored.Status, now) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	object = object.DeepCopy()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&now)
	if object.Object["status"] = fields; err == nil {
		object, err = l.Site.Clients().Dynamic.Resource(api.Policies).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	}
	switch {
	case err == nil:
		l.objects.RebalancePolicy = object
	case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err): // the next step reads it afresh
		return fmt.Errorf("set the RebalancePolicy's status: %w", err)
	}
	return nil
}
