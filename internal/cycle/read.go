package cycle

import (
	"context"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// State is a cluster, its load and its history at one moment. It never changes.
type State struct {
	*usage.Cluster
	// LoadErr says why load could not be read.
	LoadErr error
	// Fault is set if a load source that the user named gave nothing.
	Fault error

	// stored is the history as it was loaded, and settled the moves that have got a receipt since.
	stored, settled records
}

// Read reads the history, the objects and the load. It writes nothing.
func (c *Cycle) Read(ctx context.Context) (*State, error) { return c.read(ctx, cluster.Run{}) }

func (c *Cycle) read(ctx context.Context, run cluster.Run) (*State, error) {
	stored, err := c.loadHistory(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := c.Cluster.Objects(ctx)
	if err != nil {
		return nil, err
	}
	c.answered = true
	c.noteMarks(objects.Nodes)
	in := cluster.Input{Objects: objects, Schedulers: c.Policy.Schedulers, Namespace: c.Namespace, TaintsTaken: c.TaintsTaken, Run: run}
	if c.Warnings != nil {
		in.Warnings = c.Warnings()
	}
	in.Warnings = slices.Concat(in.Warnings, c.historyWarnings())
	state, readings := &State{stored: stored}, usage.Readings{}
	if c.Load != nil {
		if readings, state.LoadErr = c.Load.Readings(ctx, c.Clock.Now(), objects.Nodes, c.Policy); state.LoadErr != nil {
			readings = usage.Readings{Fault: state.LoadErr.Error()}
		}
	}
	if c.LoadRequired {
		state.Fault = state.LoadErr
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	in.Now = c.Clock.Now()
	in.History = stored.withMigrationsIn(objects).withEndsIn(objects, in.Now, c.Policy.GracePeriod)
	snapshot, history := c.layouts.Build(in), slices.Clone(records(in.History))
	// The receipts that are due bear on the cost of moves.
	state.settled = history.settle(usage.Input{Input: in, Readings: readings}, c.Policy.Windows.Short)
	state.Cluster = usage.Measure(snapshot.WithHistory(history), readings)
	return state, nil
}
