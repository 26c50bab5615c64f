package plan

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// predict says what a move of the first wave should do, given the cluster before the wave and after all of it.
// A later wave is planned afresh before it starts.
func predict(m search.Move, before, after *ledger.Ledger) move.Prediction {
	if !m.Relocates() {
		return move.Prediction{}
	}
	p := move.Prediction{Made: before.Now.UTC(), Known: before.LoadOn(m.From).Known() && before.LoadOn(m.To).Known()}
	if p.Known {
		p.Before = move.Loads{From: hostLoad(before, m.From), To: hostLoad(before, m.To)}
		p.After = move.Loads{From: hostLoad(after, m.From), To: hostLoad(after, m.To)}
	}
	if w := m.Workload; w.VM != nil {
		p.CPUDelay, p.DirtyRate, p.Throttled = move.Rounded(before.LoadOf(w).CPUDelay), int64(before.LoadOf(w).DirtyRate), w.VM.Transfer.Bandwidth > 0
		if before.LoadOn(m.From).Known() && !before.LoadOf(w).Estimated {
			p.UsedBytes = int64(before.LoadOf(w).Use[usage.Short].Memory)
		}
	}
	return p
}

func hostLoad(l *ledger.Ledger, n *cluster.Node) move.HostLoad {
	share := l.On(n).Use(usage.Short).Over(n.Capacity)
	return move.HostLoad{CPU: move.Rounded(share.CPU), Memory: move.Rounded(share.Memory)}
}
