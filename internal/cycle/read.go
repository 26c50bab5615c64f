package cycle

import (
	"context"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// State is a cluster, its load and its history at one moment. It never changes.
type State struct {
	*usage.Cluster
	// LoadErr says why load, or that of the workloads, could not be read.
	LoadErr error
	// Fault is set if a load source that the user named gave nothing.
	Fault error

	// stored is the history as it was loaded, and settled the moves that have got a receipt since.
	stored, settled records
	// history is the snapshot's, but for those receipts.
	history records
}

// Read reads the history, the objects and the load. It writes nothing. In a large
// cluster it reads the load of the nodes alone, and ReadWorkloads adds that of some workloads.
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
	state.history = in.History
	state.measure(c.cache.Build(in), readings, c.Policy.Windows.Short)
	return state, nil
}

// measure lays the readings over the snapshot, and adds the receipts that are due, since they bear on the cost of moves.
func (s *State) measure(snapshot *cluster.Snapshot, readings usage.Readings, window time.Duration) {
	history := slices.Clone(s.history)
	s.settled = history.settle(usage.Input{Input: snapshot.Input, Readings: readings}, window)
	s.Cluster = usage.Measure(snapshot.WithHistory(history), readings)
}

// ReadWorkloads returns the state with the load of the workloads in focus. If they were all read already, it returns the same state.
func (c *Cycle) ReadWorkloads(ctx context.Context, state *State, focus usage.Focus) (*State, error) {
	source, ok := c.Load.(WorkloadSource)
	if !ok || !state.lacksWorkloads() || len(focus.Nodes) == 0 {
		return state, nil
	}
	closer, readings := *state, state.Readings
	workloads, err := source.Workloads(ctx, c.Clock.Now(), state.Objects.Nodes, c.Policy, focus)
	if closer.LoadErr = err; err != nil {
		readings = readings.WithWarning(err.Error())
	} else {
		readings = readings.With(workloads)
	}
	closer.measure(state.Snapshot, readings, c.Policy.Windows.Short)
	return &closer, ctx.Err()
}

func (s *State) lacksWorkloads() bool { return s.Measured() && s.Readings.Short.WorkloadsOn != nil }
