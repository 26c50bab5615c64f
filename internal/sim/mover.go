package sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// The migrator's default time limits.
const (
	pendingTimeout     = 90 * time.Second
	replacementTimeout = 5 * time.Minute
)

// Start judges a move against the promises, and then begins it if a real cluster would.
func (w *World) Start(_ context.Context, m move.Move) (move.Record, error) {
	w.watch.writes++
	r := m.Record(w.Now())
	wl, to := w.workload(m.Namespace, m.Name), w.host(m.To)
	if why := w.judge.checkMove(m, wl, to); why != "" {
		return w.ended(r, move.Skipped, why), nil
	}
	w.watch.started = append(w.watch.started, Started{Move: m, Group: wl.Name, At: w.now})
	switch {
	case wl.finished():
		r.UID = wl.pod.UID
		w.remove(wl)
		r = w.ended(r, move.Succeeded, "")
	case m.Action == move.Evict && to == nil:
		r.UID = wl.pod.UID
		w.replicas.evict(wl, nil, true)
		r = w.ended(r, move.Succeeded, "")
	case m.Action == move.Evict:
		r.UID = wl.pod.UID
		w.replicas.evict(wl, to, m.Traits.InPlace)
	default:
		if m.Unpinned {
			to = nil
		}
		started := w.virt.migrate(wl, to)
		started.ours, started.expected, r.Migration = true, w.host(m.To), started.Name
		sign(started, m, w.Now())
	}
	w.reconcile()
	return r, nil
}

// sign marks a new migration as the migrator does, so that a run with no history finds it again.
func sign(started *migration, m move.Move, now time.Time) {
	key, version, _ := strings.Cut(migrator.Selector, "=")
	started.Labels[key] = version
	started.Annotations = map[string]string{
		"virt-rebalancer.io/from": m.From, "virt-rebalancer.io/to": m.To,
		"virt-rebalancer.io/goal": string(m.Goal), "virt-rebalancer.io/reason": m.Reason,
		"virt-rebalancer.io/vmi-uid": string(started.vm.vmi.UID), "virt-rebalancer.io/pinned": strconv.FormatBool(!m.Unpinned),
		"virt-rebalancer.io/started": now.Format(time.RFC3339),
	}
}

// Follow looks once at a move under way, and cancels a migration that is stuck before its hand-off.
func (w *World) Follow(_ context.Context, r move.Record) (move.Record, error) {
	if r.Action == move.Evict {
		return w.followEviction(r)
	}
	m := find(w.migrations, func(m *migration) bool { return m.Namespace == r.Namespace && m.Name == r.Migration })
	if m == nil {
		return w.ended(r, move.Failed, "the migration is gone"), nil
	}
	overdue := w.Now().Sub(r.Started) >= pendingTimeout
	switch phase := m.Status.Phase; {
	case phase == virtv1.MigrationSucceeded:
		r.Ended, r.Result, r.Landed = epoch.Add(m.since), move.Succeeded, m.target.host.Name
		if r.Landed != r.To && m.Spec.AddedNodeSelector != nil {
			r.Result = move.Misplaced
		}
	case phase == virtv1.MigrationFailed:
		r.Ended, r.Result, r.Detail = epoch.Add(m.since), move.Failed, "KubeVirt gave the migration up"
	case phase == virtv1.MigrationPending && overdue:
		w.virt.cancel(m)
		w.reconcile()
		r = w.ended(r, move.Stalled, "KubeVirt held the migration in Pending")
	case phase == virtv1.MigrationScheduling && overdue:
		w.virt.cancel(m)
		w.reconcile()
		r = w.ended(r, move.Unschedulable, "the target pod stayed Pending")
	}
	return r, nil
}

func (w *World) followEviction(r move.Record) (move.Record, error) {
	e := find(w.replicas.evictions, func(e *eviction) bool { return e.evicted == r.UID })
	switch {
	case e == nil:
		return r, fmt.Errorf("no pod with UID %q was evicted", r.UID)
	case e.replacement.ready && e.replacement.host == e.from && !e.expired:
		r.Landed = r.From
		r = w.ended(r, move.Returned, "the replacement is on the same node")
	case e.replacement.ready:
		r.Landed = e.replacement.host.Name
		r = w.ended(r, move.Succeeded, "")
	case w.now-e.at >= replacementTimeout:
		r = w.ended(r, move.Failed, "the replacement is not Ready")
	}
	return r, nil
}

func (w *World) ended(r move.Record, result move.Result, detail string) move.Record {
	r.Ended, r.Result, r.Detail = w.Now(), result, detail
	return r
}

// Apply changes one host's soft taints.
func (w *World) Apply(_ context.Context, change plan.TaintChange) error {
	h := w.host(change.Node)
	if h == nil {
		return fmt.Errorf("taint %s: there is no such node", change.Node)
	}
	w.watch.writes++
	touched := slices.Concat(change.Add, change.Remove)
	if slices.ContainsFunc(touched, func(key string) bool { return !ourKey(key) }) {
		w.breach(LeavesNothing, "the taints %v on %s are not all ours", touched, h.Name)
	}
	h.node = h.node.DeepCopy()
	h.node.Spec.Taints = slices.DeleteFunc(h.node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule && slices.Contains(touched, t.Key)
	})
	for _, key := range change.Add {
		h.node.Spec.Taints = append(h.node.Spec.Taints, corev1.Taint{Key: key, Value: "true", Effect: corev1.TaintEffectPreferNoSchedule})
	}
	w.listed = nil
	return nil
}

// Clear takes our soft taints off every host.
func (w *World) Clear(ctx context.Context) error {
	for _, h := range w.hosts {
		if keys := h.ourTaints(); len(keys) > 0 {
			if err := w.Apply(ctx, plan.TaintChange{Node: h.Name, Remove: keys}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) ourTaints() (keys []string) {
	for _, taint := range h.node.Spec.Taints {
		if ourKey(taint.Key) && taint.Effect == corev1.TaintEffectPreferNoSchedule {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

func ourKey(key string) bool {
	return slices.Contains([]softtaint.Key{softtaint.Appropriate, softtaint.Overutilized, softtaint.Compacting}, softtaint.Key(key))
}
