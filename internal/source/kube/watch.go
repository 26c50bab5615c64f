package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

const (
	syncPoll = 20 * time.Millisecond
	// maxStale bounds what piles up while nobody reads, as under a controller that idles for months.
	maxStale = 1000
)

// Watch reads from caches that follow an API server. It answers only while all of
// them are in touch with the server, and never from before a write that it was told of.
type Watch struct {
	informers        []*informer
	nodes, pods, vms *informer
	news             chan struct{}
	stop             context.CancelFunc
	running          sync.WaitGroup

	mu sync.Mutex
	// stale names the objects whose cached copy may be behind a known change.
	stale map[staleObject]struct{}
}

type staleObject struct {
	informer *informer
	name     cache.ObjectName
}

// Watch starts to fill the caches. Call Stop when done.
func (l *Live) Watch(ctx context.Context) *Watch {
	w := &Watch{news: make(chan struct{}, 1), stale: map[staleObject]struct{}{}}
	ctx, w.stop = context.WithCancel(ctx)
	byName := map[string]*informer{}
	for _, k := range source.Kinds {
		byName[k.Name] = &informer{l, k, newStore(w.changed)}
		w.informers = append(w.informers, byName[k.Name])
	}
	w.nodes, w.pods, w.vms = byName["Node"], byName["Pod"], byName["VirtualMachineInstance"]
	for _, inf := range w.informers {
		w.running.Go(func() { inf.run(ctx) })
	}
	return w
}

// Stop ends the watches, and waits for them.
func (w *Watch) Stop() {
	w.stop()
	w.running.Wait()
}

// News signals that a migration has ended, or that a node has become able to take work.
func (w *Watch) News() <-chan struct{} { return w.news }

func (w *Watch) changed(before, after metav1.Object) {
	ended := migrating(before) && !migrating(after)
	if m, ok := before.(*virtv1.VirtualMachineInstanceMigration); ok && ended && w.staleCount() < maxStale {
		// Each kind has its own watch, so the VM may still be shown on the node that it has left.
		w.markStale(w.vms, m.Namespace, m.Spec.VMIName)
	}
	if ended || !takesWork(before) && takesWork(after) {
		select {
		case w.news <- struct{}{}:
		default:
		}
	}
}

func migrating(obj metav1.Object) bool {
	m, ok := obj.(*virtv1.VirtualMachineInstanceMigration)
	return ok && !m.IsFinal()
}

// takesWork waits for the taints that a new node starts with to come off.
func takesWork(obj metav1.Object) bool {
	node, ok := obj.(*corev1.Node)
	return ok && !node.Spec.Unschedulable && node.Labels[virtv1.NodeSchedulable] != "false" &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) &&
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
}

// Nodes returns those that the cache has, at once and in any order. They must not be changed.
func (w *Watch) Nodes() []*corev1.Node {
	cached := w.nodes.list()
	nodes := make([]*corev1.Node, len(cached))
	for i, node := range cached {
		nodes[i] = node.(*corev1.Node)
	}
	return nodes
}

// Tainted records that virt-rebalancer has written to a node.
func (w *Watch) Tainted(node string) { w.markStale(w.nodes, "", node) }

// Untainted records that virt-rebalancer has removed its soft taints from every node.
func (w *Watch) Untainted() {
	soft := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
	for _, node := range w.Nodes() {
		if slices.ContainsFunc(node.Spec.Taints, soft) {
			w.Tainted(node.GetName())
		}
	}
}

// Moved marks the workload of a move as stale. A migration in flight needs no mark, as the planner counts it from its record.
func (w *Watch) Moved(r move.Record) {
	switch {
	case r.Action == move.Evict:
		w.markStale(w.pods, r.Namespace, r.Name)
	case !r.UnderWay():
		w.markStale(w.vms, r.Namespace, r.Name)
	}
}

func (w *Watch) markStale(inf *informer, namespace, name string) {
	if name == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stale[staleObject{inf, cache.NewObjectName(namespace, name)}] = struct{}{}
}

func (w *Watch) staleCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.stale)
}

// Objects returns the cluster. The objects are shared, and must not be changed.
func (w *Watch) Objects(ctx context.Context) (objects object.Lists, warnings []string, err error) {
	if err := w.awaitSync(ctx); err != nil {
		return object.Lists{}, nil, err
	}
	take := func(inf *informer) {
		for _, obj := range inf.list() {
			inf.kind.Add(&objects, obj)
		}
	}
	// Migrations come first, so that the VM of each that shows as ended has been marked stale by now.
	migrations := slices.IndexFunc(w.informers, func(inf *informer) bool { return inf.kind == source.MigrationKind })
	take(w.informers[migrations])
	if err := w.rereadStale(ctx); err != nil {
		return object.Lists{}, nil, err
	}
	for i, inf := range w.informers {
		if i != migrations {
			take(inf)
		}
		if _, fault := inf.state(); inf.kind.Optional() {
			warnings = append(warnings, inf.kind.Missed(fault)...)
		}
	}
	return objects, append(source.Gaps(objects), warnings...), nil
}

// awaitSync waits for a cache that is being filled, but not for one that has failed.
func (w *Watch) awaitSync(ctx context.Context) error {
	var late string
	err := wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		late = ""
		for _, inf := range w.informers {
			if synced, fault := inf.state(); fault != nil && !synced {
				return false, fault
			} else if !synced {
				late = inf.kind.Resource.Resource
			}
		}
		return late == "", nil
	})
	if late != "" && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("wait for the cache of %s: %w", late, err)
	}
	return err
}

func (w *Watch) rereadStale(ctx context.Context) error {
	w.mu.Lock()
	unconfirmed := slices.Collect(maps.Keys(w.stale))
	clear(w.stale)
	w.mu.Unlock()
	for i, d := range unconfirmed {
		if err := w.reread(ctx, d); err != nil {
			for _, left := range unconfirmed[i:] {
				w.markStale(left.informer, left.name.Namespace, left.name.Name)
			}
			return err
		}
	}
	return nil
}

// reread rereads an object and, for a VM, the pod that its last migration brought.
func (w *Watch) reread(ctx context.Context, d staleObject) error {
	obj, err := d.informer.reread(ctx, d.name)
	if vmi, ok := obj.(*object.VMI); ok && vmi.Status.MigrationState != nil && vmi.Status.MigrationState.TargetPod != "" {
		_, err = w.pods.reread(ctx, cache.NewObjectName(vmi.Namespace, vmi.Status.MigrationState.TargetPod))
	}
	return err
}
