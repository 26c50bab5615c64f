package controller

import (
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

// cacheObserver tells the caches of a cycle's writes.
type cacheObserver struct {
	cycle.NopObserver
	watch *kube.Watch
}

func (o cacheObserver) Tainted(change plan.TaintChange) { o.watch.Tainted(change.Node) }

func (o cacheObserver) Moved(r move.Record) { o.watch.Moved(r) }

// digest logs a line when it first appears, and not again for as long as it stays.
type digest struct{ last []string }

func (d *digest) update(log func(string, ...zap.Field), lines ...string) {
	for _, line := range lines {
		if !slices.Contains(d.last, line) {
			log(line)
		}
	}
	d.last = lines
}

func predictions(p *plan.Plan) []string {
	lines := make([]string, len(p.Moves))
	for i, m := range p.Moves {
		lines[i] = fmt.Sprintf("predicted: %s %s/%s from %s to %s, for %s", m.Action, m.Namespace, m.Name, m.From, m.To, m.Goal)
	}
	return lines
}
