package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Each look reads the whole cluster, so the pause between them grows.
const firstPause, longestPause = time.Second, 10 * time.Second

// wait is what has yet to happen. Its zero value is nothing.
type wait struct {
	why string
	// onPerson is set for a wait that has no time-out.
	onPerson bool
}

// await looks at the cluster until there is nothing to wait for. A look that fails is waited out too, since the API server's own host may be down.
func (r *run) await(ctx context.Context, look func(object.Lists) (wait, error)) error {
	clock := r.Cycle.Clock
	for since, pause := clock.Now(), firstPause; ; pause = min(2*pause, longestPause) {
		var pending wait
		if objects, err := r.Cycle.Cluster.Objects(ctx); err != nil {
			pending.why = err.Error()
		} else if pending, err = look(objects); err != nil || pending.why == "" {
			return err
		}
		if pending.onPerson {
			since = clock.Now()
		}
		if clock.Now().Sub(since) >= r.Timeout {
			return fmt.Errorf("the --timeout of %s passed: %s", r.Timeout, pending.why)
		}
		r.Cycle.Observers.Waiting(pending.why)
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// bringBack takes each host on as soon as it can go, and returns when all are Done.
func (r *run) bringBack(ctx context.Context, hosts turnHosts) error {
	if len(hosts) == 0 {
		return nil
	}
	return r.await(ctx, func(objects object.Lists) (all wait, err error) {
		for _, h := range hosts {
			pending, err := r.bringOn(ctx, h, objects)
			if err != nil {
				return all, err
			}
			if all.why == "" || (all.onPerson && pending.why != "") {
				all = pending
			}
		}
		return all, nil
	})
}

// bringOn takes a host through as many phases as one look allows.
func (r *run) bringOn(ctx context.Context, h *host, objects object.Lists) (wait, error) {
	n := nodeNamed(objects, h.Name)
	if n == nil && h.Phase != wellknown.Done {
		return wait{why: h.Name + " is no longer a Node of the cluster"}, nil
	}
	if err := h.stillOurs(n); err != nil && h.Phase != wellknown.Done {
		return wait{}, err
	}
	for h.Phase != wellknown.Done {
		var pending wait
		var unschedulable *bool
		next := wellknown.Done
		switch h.Phase {
		case wellknown.Maintaining:
			if pending, next = h.awaitsPerson(n), wellknown.Returning; pending.why == "" {
				h.BootID = ""
			}
		case wellknown.Returning:
			if pending.why, next = cmp.Or(h.notBack(n), h.budgetsLack(objects, false)), wellknown.Recovering; !h.WasCordoned {
				unschedulable = new(false)
			}
		default:
			// The pods that waited for the host start only now.
			pending.why = cmp.Or(h.servicesLack(objects), h.budgetsLack(objects, !h.WasCordoned))
		}
		if pending.why != "" {
			return pending, nil
		}
		if err := r.advance(ctx, h, next, unschedulable); err != nil {
			return wait{}, err
		}
	}
	return wait{}, nil
}

// awaitsPerson ends with a reboot or an uncordon. A node that reports no boot ID has rebooted if it was down.
func (h *host) awaitsPerson(n *corev1.Node) wait {
	switch ready := cluster.NodeReady(n); {
	case !n.Spec.Unschedulable, h.rebooted(n), h.BootID == "" && !ready:
		return wait{}
	case !ready:
		return wait{why: h.Name + " is not Ready"}
	}
	return wait{why: h.Name + " is empty: reboot it, or uncordon it when you are done", onPerson: true}
}

func (h *host) rebooted(n *corev1.Node) bool {
	now := n.Status.NodeInfo.BootID
	return now != "" && now != h.BootID
}

func (h *host) notBack(n *corev1.Node) string {
	switch {
	case !cluster.NodeReady(n):
		return h.Name + " is not Ready"
	case h.BootID != "" && !h.rebooted(n):
		return h.Name + " has not rebooted"
	case h.RunsVMs && n.Labels[virtv1.NodeSchedulable] != "true":
		return "KubeVirt has not marked " + h.Name + " as schedulable"
	case h.RunsVMs && heartbeatIsOld(n):
		return "virt-handler has not reported from " + h.Name + " since that became Ready"
	}
	return ""
}

// heartbeatIsOld sees through the label of a host that went down too briefly for KubeVirt to notice.
func heartbeatIsOld(n *corev1.Node) bool {
	beat, err := time.Parse(time.RFC3339, n.Annotations[virtv1.VirtHandlerHeartbeat])
	return err == nil && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && beat.Before(c.LastTransitionTime.Time)
	})
}

func (h *host) budgetsLack(objects object.Lists, uncordoned bool) string {
	for _, b := range h.Budgets {
		if why := b.lacks(objects.Budgets); why != "" && (uncordoned || !b.NeedsHost) {
			return fmt.Sprintf("since the drain of %s, %s", h.Name, why)
		}
	}
	return ""
}
