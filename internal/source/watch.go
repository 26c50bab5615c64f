package source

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

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	syncPoll = 20 * time.Millisecond
	// maxDoubts bounds what piles up while nobody reads, as under a controller that idles for months.
	maxDoubts = 1000
)

// Watch reads from caches that follow an API server. It answers only while all of
// them are in touch with the server, and never from before a write that it was told of.
type Watch struct {
	feeds            []*feed
	nodes, pods, vms *feed
	news             chan struct{}
	stop             context.CancelFunc
	running          sync.WaitGroup

	mu sync.Mutex
	// doubts name the objects whose cached copy may be behind what we know to have happened.
	doubts map[doubt]struct{}
}

type doubt struct {
	feed *feed
	name cache.ObjectName
}

// Watch starts to fill the caches. Call Stop when done.
func (l *Live) Watch(ctx context.Context) *Watch {
	w := &Watch{news: make(chan struct{}, 1), doubts: map[doubt]struct{}{}}
	ctx, w.stop = context.WithCancel(ctx)
	byName := map[string]*feed{}
	for _, k := range kinds {
		byName[k.name] = &feed{l, k, newMirror(w.changed)}
		w.feeds = append(w.feeds, byName[k.name])
	}
	w.nodes, w.pods, w.vms = byName["Node"], byName["Pod"], byName["VirtualMachineInstance"]
	for _, f := range w.feeds {
		w.running.Go(func() { f.run(ctx) })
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
	if m, ok := before.(*virtv1.VirtualMachineInstanceMigration); ok && ended && w.doubtCount() < maxDoubts {
		// Each kind has its own watch, so the VM may still be shown on the node that it has left.
		w.doubt(w.vms, m.Namespace, m.Spec.VMIName)
	}
	if ended || !takesWork(before) && takesWork(after) {
		select {
		case w.news <- struct{}{}:
		default:
		}
	}
}

func migrating(object metav1.Object) bool {
	m, ok := object.(*virtv1.VirtualMachineInstanceMigration)
	return ok && !m.IsFinal()
}

// takesWork waits for the taints that a new node starts with to come off.
func takesWork(object metav1.Object) bool {
	node, ok := object.(*corev1.Node)
	return ok && !node.Spec.Unschedulable && node.Labels[virtv1.NodeSchedulable] != "false" &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) &&
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
}

// Tainted takes note that we have written to a node.
func (w *Watch) Tainted(node string) { w.doubt(w.nodes, "", node) }

// Untainted takes note that we have taken soft taints off whichever nodes had them.
func (w *Watch) Untainted() {
	soft := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
	for _, node := range w.nodes.list() {
		if slices.ContainsFunc(node.(*corev1.Node).Spec.Taints, soft) {
			w.Tainted(node.GetName())
		}
	}
}

// Moved takes note of a move of ours. A migration under way needs none, as the planner counts it from its record.
func (w *Watch) Moved(r move.Record) {
	switch {
	case r.Action == move.Evict:
		w.doubt(w.pods, r.Namespace, r.Name)
	case !r.UnderWay():
		w.doubt(w.vms, r.Namespace, r.Name)
	}
}

func (w *Watch) doubt(f *feed, namespace, name string) {
	if name == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doubts[doubt{f, cache.NewObjectName(namespace, name)}] = struct{}{}
}

func (w *Watch) doubtCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.doubts)
}

// Objects returns the cluster. The objects are shared, and must not be changed.
func (w *Watch) Objects(ctx context.Context) (objects cluster.Objects, warnings []string, err error) {
	if err := w.awaitSync(ctx); err != nil {
		return cluster.Objects{}, nil, err
	}
	take := func(f *feed) {
		for _, object := range f.list() {
			f.kind.add(&objects, object)
		}
	}
	// Migrations come first, so that the VM of each that shows as ended has been doubted by now.
	migrations := slices.IndexFunc(w.feeds, func(f *feed) bool { return f.kind == migrationKind })
	take(w.feeds[migrations])
	if err := w.settleDoubts(ctx); err != nil {
		return cluster.Objects{}, nil, err
	}
	for i, f := range w.feeds {
		if i != migrations {
			take(f)
		}
		if _, fault := f.state(); f.kind.optional() {
			warnings = append(warnings, f.kind.missed(fault)...)
		}
	}
	return objects, append(gaps(objects), warnings...), nil
}

// awaitSync waits for a cache that is being filled, but not for one that has failed.
func (w *Watch) awaitSync(ctx context.Context) error {
	var late string
	err := wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		late = ""
		for _, f := range w.feeds {
			if synced, fault := f.state(); fault != nil && !synced {
				return false, fault
			} else if !synced {
				late = f.kind.resource.Resource
			}
		}
		return late == "", nil
	})
	if late != "" && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("wait for the cache of %s: %w", late, err)
	}
	return err
}

func (w *Watch) settleDoubts(ctx context.Context) error {
	w.mu.Lock()
	doubts := slices.Collect(maps.Keys(w.doubts))
	clear(w.doubts)
	w.mu.Unlock()
	for i, d := range doubts {
		if err := w.settle(ctx, d); err != nil {
			for _, left := range doubts[i:] {
				w.doubt(left.feed, left.name.Namespace, left.name.Name)
			}
			return err
		}
	}
	return nil
}

// settle rereads an object and, for a VM, the pod that its last migration brought.
func (w *Watch) settle(ctx context.Context, d doubt) error {
	object, err := d.feed.reread(ctx, d.name)
	if vmi, ok := object.(*cluster.VMI); ok && vmi.Status.MigrationState != nil && vmi.Status.MigrationState.TargetPod != "" {
		_, err = w.pods.reread(ctx, cache.NewObjectName(vmi.Namespace, vmi.Status.MigrationState.TargetPod))
	}
	return err
}
