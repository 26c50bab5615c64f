// Package sim is a cluster that lives in memory and runs in virtual time. It
// yields the API objects and load readings that a real one would, carries out
// migrations, evictions and taints, and records every breach of the product's
// promises.
//
// Its models of KubeVirt and of the scheduler share no code with the planner,
// so that it can judge the planner. Equal input gives an equal run.
package sim

import (
	"context"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// World is a running cluster. It is not safe for concurrent use. An API object
// that it has handed out is never changed, only replaced.
type World struct {
	*clock
	*store
	metrics Metrics

	virt       *virtController
	replicas   *replicaController
	monitoring *monitoring
	judge      *judge
	watch      *watch

	// listed caches Objects until something happens.
	listed *object.Lists
}

// New starts the described cluster. Workloads run where the description puts
// them, whether or not their rules allow it.
func New(spec Spec) (*World, error) {
	spec.KubeVirt = spec.KubeVirt.withDefaults()
	w := &World{clock: &clock{now: longAgo}, store: &store{namespaces: slices.Clone(spec.Namespaces)}, metrics: spec.Metrics}
	render := &renderer{clock: w.clock, kubeVirt: spec.KubeVirt}
	scheduler := newScheduler(w.store, spec.Seed)
	w.virt = &virtController{config: spec.KubeVirt, clock: w.clock, store: w.store, render: render, scheduler: scheduler}
	w.replicas = &replicaController{clock: w.clock, store: w.store, render: render, scheduler: scheduler}
	w.monitoring = &monitoring{config: spec.Metrics, clock: w.clock, store: w.store}
	w.watch = &watch{clock: w.clock}
	w.judge = &judge{metrics: spec.Metrics, clock: w.clock, store: w.store, render: render, virt: w.virt, watch: w.watch}

	b := &builder{clock: w.clock, store: w.store, render: render, virt: w.virt}
	if err := b.build(spec); err != nil {
		return nil, err
	}
	w.monitoring.meter()
	w.runUntil(0)
	for _, wl := range w.workloads {
		w.virt.startOthersWork(wl)
	}
	w.reconcile()
	return w, nil
}

// Now returns the virtual time.
func (w *World) Now() time.Time { return w.time() }

// Elapsed returns the virtual time since the start.
func (w *World) Elapsed() time.Duration { return w.now }

// Sleep lets virtual time pass, at once.
func (w *World) Sleep(ctx context.Context, d time.Duration) error {
	end := w.now + d
	for ctx.Err() == nil && len(w.timers) > 0 && w.timers[0].at <= end {
		w.runUntil(w.timers[0].at)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w.now = end
	return nil
}

func (w *World) runUntil(end time.Duration) {
	for w.fireNext(end) {
		w.reconcile()
	}
	w.now = end
}

// reconcile lets the cluster's controllers react to whatever has just happened.
func (w *World) reconcile() {
	w.listed = nil
	w.virt.reconcile()
	w.replicas.reconcile()
	w.monitoring.meter()
}

// Objects returns the API objects as they are now. The caller must not change them.
func (w *World) Objects(context.Context) (object.Lists, error) {
	if w.listed == nil {
		w.listed = new(w.list())
	}
	return *w.listed, nil
}

// find returns the first item that matches, or the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
