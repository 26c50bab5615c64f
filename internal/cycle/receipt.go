package cycle

import (
	"cmp"
	"context"
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const (
	// readingsPatience is how long past the short window a receipt waits for readings, before it does without.
	readingsPatience = 10 * time.Minute
	// KubeVirt's times are cut to the second, and come from another clock.
	clockSlack = 2 * time.Second
)

// Announcer is a Mover that can show a receipt in the cluster.
type Announcer interface {
	// Announce shows the record's receipt, unless that has been done.
	Announce(ctx context.Context, r move.Record) error
}

// settle gives a receipt, in place, to each move that is due one, and returns those moves.
func (rs records) settle(in usage.Input, window time.Duration) (settled []move.Record) {
	for i, r := range rs {
		if r.Result != move.Succeeded || r.Prediction.Made.IsZero() || r.Receipt != nil || in.Now.Sub(r.Ended) < window {
			continue
		}
		receipt := &move.Receipt{Measured: in.Now.UTC()}
		from, fromClear := loadSince(in.Readings.Short, r.From, r.Ended)
		to, toClear := loadSince(in.Readings.Short, r.Landed, r.Ended)
		bothClear := fromClear && toClear
		if !bothClear && r.Prediction.Known && in.Now.Sub(r.Ended) < window+readingsPatience {
			continue
		}
		if bothClear && r.Landed == r.To {
			receipt.Loads = &move.Loads{From: from, To: to}
		}
		if r.Action == move.Migrate {
			receipt.Seconds = migrationSeconds(in.Objects, r)
			if toClear {
				receipt.CPUDelay = cpuDelay(in.Readings.Short, r)
			}
		}
		receipt.LaterMoves = rs.laterMoves(r)
		rs[i].Receipt = receipt
		settled = append(settled, rs[i])
	}
	return settled
}

// loadSince returns a node's reading, and whether all of its window lies after the given time. Readings lag the clock.
func loadSince(load *metrics.Load, node string, since time.Time) (move.HostLoad, bool) {
	if load == nil {
		return move.HostLoad{}, false
	}
	reading, known := load.Nodes[node]
	return move.HostLoad{CPU: move.Rounded(reading.CPU), Memory: move.Rounded(reading.Memory)},
		known && (reading.Sampled.IsZero() || reading.Sampled.Sub(since) >= load.Window)
}

func cpuDelay(load *metrics.Load, r move.Record) *float64 {
	for _, w := range load.Workloads {
		if w.Kind == metrics.VM && w.Namespace == r.Namespace && w.Name == r.Name && (w.Node == r.Landed || w.Node == "") {
			return new(move.Rounded(w.CPUDelay))
		}
	}
	return nil
}

// migrationSeconds asks the migration, and then the VM, which remembers only its last one.
func migrationSeconds(objects object.Lists, r move.Record) *float64 {
	for _, vmim := range objects.Migrations {
		if state := vmim.Status.MigrationState; vmim.Namespace == r.Namespace && vmim.Name == r.Migration && timed(state) {
			return secondsOf(state)
		}
	}
	for _, vmi := range objects.VMIs {
		state := vmi.Status.MigrationState
		if vmi.Namespace == r.Namespace && vmi.Name == r.Name && timed(state) && state.SourceNode == r.From &&
			state.StartTimestamp.After(r.Started.Add(-clockSlack)) && state.EndTimestamp.Time.Before(r.Ended.Add(clockSlack)) {
			return secondsOf(state)
		}
	}
	return nil
}

func timed(state *virtv1.VirtualMachineInstanceMigrationState) bool {
	return state != nil && !state.Failed && state.StartTimestamp != nil && state.EndTimestamp != nil && !state.EndTimestamp.Before(state.StartTimestamp)
}

func secondsOf(state *virtv1.VirtualMachineInstanceMigrationState) *float64 {
	return new(state.EndTimestamp.Sub(state.StartTimestamp.Time).Seconds())
}

func (rs records) laterMoves(r move.Record) (n int) {
	hosts := []string{r.From, r.Landed}
	for _, other := range rs {
		if other.Landed != "" && other.Started.After(r.Started) && !other.Prediction.Made.Equal(r.Prediction.Made) &&
			(slices.Contains(hosts, other.From) || slices.Contains(hosts, other.Landed)) {
			n++
		}
	}
	return n
}

// announce adds the state's receipts to the history, and shows them. A failure is only a warning: the history has them.
func (a *applier) announce(ctx context.Context) {
	// They are saved even if the caller gives up, and no later cycle would show them.
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	var failure error
	for _, settled := range a.state.settled {
		i := slices.IndexFunc(a.history, func(r move.Record) bool { return keyOf(r) == keyOf(settled) })
		if i < 0 || a.history[i].Result != move.Succeeded || a.history[i].Receipt != nil {
			continue
		}
		a.history[i].Receipt = settled.Receipt
		a.cycle.Observers.tell(func(o Observer) { o.Settled(a.history[i]) })
		if announcer, ok := a.cycle.Mover.(Announcer); ok {
			failure = cmp.Or(announcer.Announce(ctx, a.history[i]), failure)
		}
	}
	a.warn(failure)
}
