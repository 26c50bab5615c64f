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

// observer passes a cycle's progress on, and tells the caches of our writes.
type observer struct {
	listeners []cycle.Observer
	watch     *kube.Watch
}

func (o observer) Planned(p *plan.Plan) {
	for _, l := range o.listeners {
		l.Planned(p)
	}
}

func (o observer) Tainted(change plan.TaintChange) {
	o.watch.Tainted(change.Node)
	for _, l := range o.listeners {
		l.Tainted(change)
	}
}

func (o observer) Moved(r move.Record) {
	o.watch.Moved(r)
	for _, l := range o.listeners {
		l.Moved(r)
	}
}

func (o observer) Settled(r move.Record) {
	for _, l := range o.listeners {
		if l, ok := l.(cycle.ReceiptObserver); ok {
			l.Settled(r)
		}
	}
}

func (o observer) Waiting(why string) {
	for _, l := range o.listeners {
		l.Waiting(why)
	}
}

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
