// Package cycle reads a cluster, plans, and applies the plan: once, without
// waiting, or again and again until a task is done.
//
// It starts no goroutine and knows time only through its Clock, so the same
// code serves a real cluster and one that runs in virtual time.
package cycle

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// World is all that a cycle reads and changes. A preview needs only Cluster and Clock.
type World struct {
	Cluster Cluster
	// Load is nil where there is no load source.
	Load    LoadSource
	Mover   Mover
	Tainter Tainter
	// Pauses is nil where a pause cannot begin during a wave.
	Pauses Pauses
	// Lock is nil where nobody else starts moves.
	Lock Lock
	// Nodes is needed only for a drain.
	Nodes NodeEditor
	Clock Clock
}

// Cluster gives the API objects as they are now.
type Cluster interface {
	Objects(ctx context.Context) (object.Lists, error)
}

// LoadSource measures the nodes, and the workloads on them, over the policy's windows.
type LoadSource interface {
	Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error)
}

// Mover carries out moves. No method waits for a move to end.
type Mover interface {
	// Start rechecks a move and begins it. The record is under way, or Skipped
	// if the move no longer holds. An error means that the attempt itself failed.
	Start(ctx context.Context, m move.Move) (move.Record, error)
	// Follow looks once at a move under way, cancels it if it is stuck, and
	// returns its record brought up to date.
	Follow(ctx context.Context, r move.Record) (move.Record, error)
}

// Pruner is a Mover whose migrations leave objects behind.
type Pruner interface {
	// Prune deletes one of virt-rebalancer's migrations that has finished, or has outlived its VMI. One that is gone is no error.
	Prune(ctx context.Context, namespace, name string) error
}

// Tainter changes the soft taints, and no others.
type Tainter interface {
	// Apply adds and removes one node's taints.
	Apply(ctx context.Context, change plan.TaintChange) error
	// Clear takes virt-rebalancer's taints off every node. Where there are none it writes nothing.
	Clear(ctx context.Context) error
}

// Pauses tells, without delay or cache, whether balancing is paused.
type Pauses interface {
	Paused(ctx context.Context) (*pause.Pause, error)
}

// Lock lets all who start moves take turns.
type Lock interface {
	// Acquire waits for a turn, and calls waiting if someone else has one.
	Acquire(ctx context.Context, waiting func(holder string)) (Turn, error)
}

// Turn is one hold of the Lock.
type Turn struct {
	// Context ends if the turn is lost.
	Context context.Context
	// End gives the turn up.
	End func()
	// Unshared says why others cannot see the turn, if they cannot.
	Unshared error
}

// NodeEditor cordons and annotates nodes.
type NodeEditor interface {
	// Edit makes the whole change or none of it.
	Edit(ctx context.Context, node string, edit NodeEdit) error
}

// NodeEdit is a change of one node. What it leaves out stays as it is.
type NodeEdit struct {
	Unschedulable *bool
	// Annotations are set or, where the value is nil, removed.
	Annotations map[string]*string
}

// Clock tells the time and lets it pass.
type Clock interface {
	Now() time.Time
	// Sleep returns nil after d, or the context's error as soon as it has one.
	Sleep(ctx context.Context, d time.Duration) error
}

// WallClock is real time.
type WallClock struct{}

// Now implements Clock.
func (WallClock) Now() time.Time { return time.Now() }

// Sleep implements Clock.
func (WallClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
