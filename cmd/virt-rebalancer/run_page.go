package main

import (
	"context"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

// pastRefresh is how soon the page shows the moves of other processes, such as a drain's or the leader's.
const pastRefresh = time.Minute

// controllerPage holds all that the page shows, so that a view of it makes no request.
// It observes the cycles, and passes their progress on.
type controllerPage struct {
	cycle.Observer
	cluster string
	monitor *telemetry.Telemetry
	journal history.Journal
	now     func() time.Time
}

func newControllerPage(site *live.Site, monitor *telemetry.Telemetry, progress cycle.Observer) *controllerPage {
	return &controllerPage{
		Observer: progress, cluster: site.Name, monitor: monitor,
		journal: history.Journal{Keep: cycle.MinRetention}, now: site.Clients().Now,
	}
}

func (p *controllerPage) Moved(r move.Record) {
	p.journal.Note(r)
	p.Observer.Moved(r)
}

func (p *controllerPage) Settled(r move.Record) {
	p.journal.Note(r)
	p.Observer.Settled(r)
}

// keepUp reads the stored history until ctx ends. No cycle does that in a replica that is paused, idle or standing by.
func (p *controllerPage) keepUp(ctx context.Context, site *live.Site) {
	for ctx.Err() == nil {
		past, err := site.Past(ctx, live.PastQuery{StoredOnly: true})
		if err != nil {
			past = history.Past{Now: p.now(), Warnings: []string{"moves may be missing: " + err.Error()}}
		}
		p.journal.Refresh(past)
		select {
		case <-ctx.Done():
		case <-time.After(pastRefresh):
		}
	}
}

func (p *controllerPage) view() report.ControllerView {
	return report.ControllerView{
		Cluster: p.cluster, Plan: p.monitor.Latest(), Doing: stateNotes[p.monitor.State()],
		History: report.OfPast(p.journal.Past(p.now()), p.journal.Keep, report.HistoryFilter{}),
	}
}
