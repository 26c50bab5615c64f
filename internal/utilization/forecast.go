package utilization

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// crowdingWeight comes on top of the fall in load itself, so that load over Crowded counts five times.
const crowdingWeight = 4

// Forecast replays the workloads' own past on the nodes where the ledger has them. It knows CPU alone.
// The samples of the long window and those of the last days weigh the same, however many each has.
type Forecast struct {
	ledger *ledger.Ledger
	// nodes and groups are filled when they are asked for.
	nodes  []nodeForecast
	groups map[*Group]usage.Samples
	// moved holds the deviations that the last exchange takes along.
	exchange     Exchange
	moved, zeros usage.Samples
}

type nodeForecast struct {
	// deviations are in cores.
	deviations usage.Samples
	risk       Risk
	// version is the account's.
	version int
}

// Risk is what the samples say of one node.
type Risk struct {
	// Crowding is the mean cost of its load over Crowded, and Peak its highest load.
	Crowding, Peak float64
}

func newForecast(l *ledger.Ledger) *Forecast {
	return &Forecast{ledger: l, nodes: make([]nodeForecast, len(l.Nodes)), groups: map[*Group]usage.Samples{}, moved: l.NewSum(), zeros: l.NewSum()}
}

func (f *Forecast) of(n *cluster.Node) *nodeForecast {
	node, account := &f.nodes[n.Index], f.ledger.On(n)
	if node.deviations.Recent == nil || node.version != account.Version() {
		node.deviations, node.version = f.ledger.NewSum(), account.Version()
		for _, w := range account.Assumed() {
			f.ledger.LoadOf(w).AddDeviations(node.deviations, +1)
		}
		node.risk = f.curve(n, Exchange{}, 0).risk()
	}
	return node
}

func (f *Forecast) movedBy(e Exchange) usage.Samples {
	if e == (Exchange{}) {
		return f.zeros
	}
	if e != f.exchange {
		f.exchange = e
		clear(f.moved.Recent)
		clear(f.moved.Past)
		f.ledger.LoadOf(e.Out).AddDeviations(f.moved, +1)
		if e.In != nil {
			f.ledger.LoadOf(e.In).AddDeviations(f.moved, -1)
		}
	}
	return f.moved
}

// curve returns the node's load after it has received the exchange or, with a sign of -1, sent it. It holds until another exchange is asked about.
func (f *Forecast) curve(n *cluster.Node, e Exchange, sign float64) *curve {
	return new(f.curveOf(n, e, sign)) // inlined, so that it stays on the caller's stack
}

func (f *Forecast) curveOf(n *cluster.Node, e Exchange, sign float64) curve {
	mean := f.ledger.On(n).Use(usage.Long).CPU + sign*e.use(f.ledger.Cluster, usage.Long).CPU
	return curve{own: f.of(n).deviations.Lists(), moved: f.movedBy(e).Lists(), mean: mean, sign: sign, perCore: perCore(n.Capacity.CPU)}
}

func perCore(cores float64) float64 { return cluster.Use{CPU: 1}.Over(cluster.Use{CPU: cores}).CPU }

// groupDeviations are shares of all the group's cores, so moves inside it do not change them.
func (f *Forecast) groupDeviations(g *Group) usage.Samples {
	if sum, known := f.groups[g]; known {
		return sum
	}
	var cores float64
	sum := f.ledger.NewSum()
	for _, n := range g.Measured {
		cores += n.Capacity.CPU
	}
	for _, n := range g.Measured {
		for _, w := range f.ledger.On(n).Assumed() {
			f.ledger.LoadOf(w).AddDeviations(sum, float32(perCore(cores)))
		}
	}
	f.groups[g] = sum
	return sum
}

// Risk returns that of a node, with the workloads that the ledger has there.
func (f *Forecast) Risk(n *cluster.Node) Risk { return f.of(n).risk }

// Sheds is the fall in the Crowding of the node that sends the exchange.
func (f *Forecast) Sheds(from *cluster.Node, e Exchange) float64 {
	before := f.Risk(from).Crowding
	if before == 0 && e.In == nil {
		return 0
	}
	return before - f.curve(from, e, -1).risk().Crowding
}

// CrowdingFall is the fall in two nodes' Crowding, if the exchange goes from one to the other.
func (f *Forecast) CrowdingFall(from, to *cluster.Node, e Exchange) float64 {
	return f.Sheds(from, e) + f.Risk(to).Crowding - f.curve(to, e, +1).risk().Crowding
}

// Swell is how far the node's highest load would have lain over its mean, with the workload on it.
func (f *Forecast) Swell(n *cluster.Node, w *cluster.Workload) float64 {
	if !f.ledger.LoadOf(w).Varies() {
		return 0 // a steady workload adds no more to one peak than to another
	}
	return f.curve(n, Exchange{Out: w}, +1).swell()
}

// Saturates reports whether some sample would have saturated the node with the workload on it, although their mean would not.
func (f *Forecast) Saturates(n *cluster.Node, w *cluster.Workload) bool {
	with := f.curve(n, Exchange{Out: w}, +1)
	mean := with.mean * with.perCore
	return mean < usage.SaturatedCPU && mean+with.swell() >= usage.SaturatedCPU
}

// limit is an upper threshold, which may follow the group's mean from sample to sample.
type limit struct {
	high   float64
	shifts [2][]float32
}

// gain is the mean fall in the higher of two nodes' loads. It counts nothing for a sample in which neither is over the limit.
func (f *Forecast) gain(from, to *cluster.Node, e Exchange, l limit) (gain float64) {
	source, target := f.curve(from, Exchange{}, 0), f.curve(to, Exchange{}, 0)
	sourceAfter, targetAfter := f.curve(from, e, -1), f.curve(to, e, +1)
	for list, shifts := range l.shifts {
		var sum float64
		for i, shift := range shifts {
			before, after := higher(source.at(list, i), target.at(list, i)), higher(sourceAfter.at(list, i), targetAfter.at(list, i))
			if higher(before, after) > l.high+float64(shift) {
				sum += before - after
			}
		}
		gain += sum * source.weight(list)
	}
	return gain
}

// mostGain is gain for a destination that is idle.
func (f *Forecast) mostGain(from *cluster.Node, w *cluster.Workload, l limit) (gain float64) {
	before, after := f.curve(from, Exchange{}, 0), f.curve(from, Exchange{Out: w}, -1)
	for list, shifts := range l.shifts {
		for i, shift := range shifts {
			if load := before.at(list, i); load > l.high+float64(shift) {
				gain += higher(0, load-after.at(list, i)) * before.weight(list)
			}
		}
	}
	return gain
}

func (f *Forecast) alwaysOver(n *cluster.Node, l limit) bool {
	load := f.curve(n, Exchange{}, 0)
	for list, shifts := range l.shifts {
		for i, shift := range shifts {
			if load.at(list, i) <= l.high+float64(shift) {
				return false
			}
		}
	}
	return true
}
