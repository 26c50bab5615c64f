package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// errRefused is a turn that has not begun, because its drain could not finish.
var errRefused = errors.New("cannot be emptied")

var errTakenOver = errors.New("someone else has called the maintenance off or gone on with it; 'virt-rebalancer status' shows how it stands")

// host is a node in its turn.
type host struct {
	Host
	record
}

// stillOurs stops a process that has lost its lock, as on a laptop that slept, from acting on what it remembers.
func (h *host) stillOurs(n *corev1.Node) error {
	if n != nil && wellknown.PhaseOf(n) != h.Phase {
		return takenOver(n)
	}
	return nil
}

func takenOver(n *corev1.Node) error {
	return fmt.Errorf("the annotation %s of %s has changed, so %w", wellknown.MaintenanceAnnotation, n.Name, errTakenOver)
}

type turnHosts []*host

func (all turnHosts) in(phases ...wellknown.Phase) turnHosts {
	return slices.DeleteFunc(slices.Clone(all), func(h *host) bool { return !slices.Contains(phases, h.Phase) })
}

func (all turnHosts) names() (names []string) {
	for _, h := range all {
		names = append(names, h.Name)
	}
	return names
}

// turn takes some hosts from whatever phase they are in to Done.
func (r *run) turn(ctx context.Context, names, later []string) error {
	hosts, err := r.hostsNamed(ctx, names)
	if err != nil {
		return err
	}
	// Work is done only on a host that this process has just seen empty.
	undrained := hosts.in(wellknown.Waiting, wellknown.Draining)
	if r.Work != nil {
		undrained = append(undrained, hosts.in(wellknown.Maintaining)...)
	}
	if len(undrained) > 0 {
		if err := r.drain(ctx, undrained, later); err != nil {
			return err
		}
	}
	// The others of the turn come back, whatever has become of one.
	workErr := r.work(ctx, hosts.in(wellknown.Maintaining))
	if workErr != nil {
		hosts = hosts.in(wellknown.Returning, wellknown.Recovering)
	}
	return errors.Join(workErr, r.bringBack(ctx, hosts))
}

// hostsNamed waits until no other node is down, unless the turn has begun. It leaves out a node that is gone.
func (r *run) hostsNamed(ctx context.Context, names []string) (hosts turnHosts, err error) {
	err = r.await(ctx, func(objects object.Lists) (wait, error) {
		hosts = nil
		for _, n := range objects.Nodes {
			if slices.Contains(names, n.Name) {
				kept, err := recordOf(n)
				if err != nil {
					return wait{}, err
				}
				if !wellknown.PhaseOf(n).Unfinished() {
					return wait{}, takenOver(n)
				}
				hosts = append(hosts, &host{Host{n.Name, wellknown.PhaseOf(n)}, kept})
			}
		}
		if len(hosts.in(wellknown.Waiting)) < len(hosts) {
			return wait{}, nil
		}
		return wait{why: othersDown(objects.Nodes, names)}, nil
	})
	return hosts, err
}

func (r *run) drain(ctx context.Context, hosts turnHosts, later []string) error {
	if err := r.keepLock(ctx); err != nil {
		return err
	}
	d := cycle.NewDrain(r.Cycle, hosts.names())
	d.Later, d.Patience = later, r.Timeout
	var rehearsal *cycle.Pass
	err := r.Cycle.Retry().Do(ctx, func() (err error) {
		rehearsal, err = d.Rehearse(ctx)
		return err
	})
	if rehearsal == nil {
		return err
	}
	if blocked := rehearsal.Plan.Blocked; len(blocked) > 0 {
		return fmt.Errorf("%s %w:%s", list(hosts.names()), errRefused, cycle.ListBlockers(blocked))
	}
	for _, h := range hosts {
		n := rehearsal.State.Node(h.Name)
		if err := h.stillOurs(n.Object); err != nil {
			return err
		}
		if h.Phase == wellknown.Waiting {
			h.record = record{
				WasCordoned: n.Cordoned, RunsVMs: n.Object.Labels[virtv1.NodeSchedulable] == "true",
				Budgets: budgetsOn(n, rehearsal.Plan.Moves), Services: servicesOn(n),
			}
		}
		if err := r.advance(ctx, h, wellknown.Draining, new(true)); err != nil {
			return err
		}
	}
	outcome, err := d.Empty(ctx)
	r.result.Outcome.Then(outcome)
	if outcome == nil || len(without(hosts.names(), outcome.Emptied))+len(without(hosts.names(), outcome.Cordoned)) > 0 {
		r.result.Outcome.Cordoned = without(r.result.Outcome.Cordoned, uncordoned(hosts.names(), outcome))
		return fmt.Errorf("drain %s: %w", list(hosts.names()), cmp.Or(err, errors.New("someone has uncordoned or removed it meanwhile")))
	}
	if err != nil {
		r.result.Outcome.Warn(fmt.Sprintf("%s was emptied, although %v", list(hosts.names()), err))
	}
	if err := r.keepLock(ctx); err != nil {
		return err
	}
	return r.markEmpty(ctx, hosts)
}

func uncordoned(names []string, outcome *cycle.Outcome) []string {
	if outcome == nil {
		return nil
	}
	return without(names, outcome.Cordoned)
}

func (r *run) markEmpty(ctx context.Context, hosts turnHosts) error {
	return r.await(ctx, func(objects object.Lists) (wait, error) {
		for _, h := range hosts {
			n := nodeNamed(objects, h.Name)
			if err := h.stillOurs(n); err != nil {
				return wait{}, err
			}
			if n != nil {
				h.BootID = n.Status.NodeInfo.BootID
			}
			if err := r.advance(ctx, h, wellknown.Maintaining, nil); err != nil {
				return wait{}, err
			}
		}
		return wait{}, nil
	})
}

// work returns once it has ended for all of the hosts. One whose work has failed stays in its phase.
func (r *run) work(ctx context.Context, hosts turnHosts) error {
	if r.Work == nil || len(hosts) == 0 {
		return nil
	}
	failures := make([]error, len(hosts))
	var working sync.WaitGroup
	for i, h := range hosts {
		working.Go(func() { failures[i] = r.Work(ctx, h.Name) })
	}
	working.Wait()
	for i, h := range hosts {
		if failures[i] != nil {
			failures[i] = fmt.Errorf("the command failed for %s: %w", h.Name, failures[i])
			continue
		}
		if !r.AwaitReboot {
			h.BootID = ""
		}
		// The command may have rebooted the API server's host, so a read has to succeed first.
		failures[i] = r.await(ctx, func(objects object.Lists) (wait, error) {
			if err := h.stillOurs(nodeNamed(objects, h.Name)); err != nil {
				return wait{}, err
			}
			return wait{}, r.advance(ctx, h, wellknown.Returning, nil)
		})
	}
	return errors.Join(failures...)
}

// advance stores a host's next phase, and in the same write cordons or uncordons it.
func (r *run) advance(ctx context.Context, h *host, phase wellknown.Phase, unschedulable *bool) error {
	if err := r.enter(ctx, h.Name, phase, h.record, unschedulable); err != nil {
		return err
	}
	h.Phase = phase
	return nil
}

func (r *run) enter(ctx context.Context, node string, phase wellknown.Phase, kept record, unschedulable *bool) error {
	edit := kept.edit(phase)
	edit.Unschedulable = unschedulable
	if err := r.edit(ctx, node, edit); err != nil {
		return err
	}
	entered, outcome := Host{node, phase}, r.result.Outcome
	if i := slices.IndexFunc(r.result.Hosts, func(h Host) bool { return h.Name == node }); i >= 0 {
		r.result.Hosts[i] = entered
	} else {
		r.result.Hosts = append(r.result.Hosts, entered)
	}
	outcome.Cordoned = without(outcome.Cordoned, []string{node})
	if phase.InTurn() && phase != wellknown.Recovering || kept.WasCordoned {
		outcome.Cordoned = append(outcome.Cordoned, node)
	}
	if r.Entered != nil && phase != wellknown.Waiting {
		r.Entered(entered)
	}
	return nil
}

// edit passes over a node that is gone.
func (r *run) edit(ctx context.Context, node string, edit cycle.NodeEdit) error {
	if err := r.Cycle.EditNode(ctx, node, edit); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("change the Node %s: %w", node, err)
	}
	return nil
}

func nodeNamed(objects object.Lists, name string) *corev1.Node {
	if i := slices.IndexFunc(objects.Nodes, func(n *corev1.Node) bool { return n.Name == name }); i >= 0 {
		return objects.Nodes[i]
	}
	return nil
}
