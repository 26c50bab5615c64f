package metrics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Reader reads the load of a cluster of any size, again and again. It has Prometheus take the workloads'
// means, and fetches the history of only those that came or went. What it keeps between calls saves
// traffic and alters no result: a new Reader gives the same. It is not safe for concurrent use.
type Reader struct {
	client    *Client
	baselines map[Kind]*baseline
	past      keptPast
}

// NewReader returns a reader that has read nothing yet.
func (c *Client) NewReader() *Reader {
	return &Reader{client: c, baselines: map[Kind]*baseline{VM: {}, Pod: {}}}
}

// Read is like Client.Read, but only VMs get a Pattern, and launcher pods are left out
// if there are series of VMs. Query.PodsOn and Query.Scope are not used.
func (r *Reader) Read(ctx context.Context, q Query) (*Load, error) {
	return r.client.summarize(ctx, q, nil)
}

// Follow is Read for a window that moves on with each call. It fetches all workloads' means once in the
// length of a window, and in between only how they have changed, to the nearest 0.05 cores or 64 MiB.
// It fails if a query for workloads does, since their present load would have to be guessed.
func (r *Reader) Follow(ctx context.Context, q Query) (*Load, error) {
	load, err := r.client.summarize(ctx, q, r.baselines)
	// A Prometheus that was down may come back with other data. One that is only slow is spared the extra work.
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		*r = *r.client.NewReader()
	}
	return load, err
}

// noLaunchers leaves out pods that only repeat their VMs' load.
const noLaunchers = `pod!~"` + wellknown.LauncherApp + `-.*",exported_pod!~"` + wellknown.LauncherApp + `-.*",`

// summarize reads the nodes first, since their series tell which labels and which time matter of the workloads'.
func (c *Client) summarize(ctx context.Context, query Query, baselines map[Kind]*baseline) (*Load, error) {
	query.Scope = Scope{}
	q, err := newRequest(query, scrapeSteps)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	index := newNodeIndex(q.Nodes, c.matchers...)
	group, ofNodes := errgroup.WithContext(limited)
	nodes := c.askNodes(ofNodes, group, q, index.selection(nil))
	if err := group.Wait(); err != nil {
		return nil, c.readFailed(err)
	}
	readings, origin := nodes.byNode(index)

	s := survey{client: c, q: q, origin: origin, scraped: usualExtent(readings, q.window())}
	vms := s.of(limited, newAggregate(vmSource(nil), origin, ""), baselines[VM])
	var podsWanted string
	if vms.measuresAny() {
		podsWanted = noLaunchers
	}
	pods := s.of(limited, newAggregate(podSource(nil), origin, podsWanted), baselines[Pod])
	if err := ctx.Err(); err != nil {
		return nil, c.readFailed(err)
	}
	if err := cmp.Or(vms.failure(), pods.failure()); err != nil && baselines != nil {
		return nil, c.readFailed(err)
	}

	load := &Load{Window: q.Window, Workloads: slices.Concat(pods.settled, vms.settled)}
	passOn(load, nodes.steps.warnings, nodes.lastSeen.warnings, nodes.scores.warnings)
	noteHandovers(vms.unsettled.workloads, readings)
	covered := c.addNodes(load, q, readings)
	vms.unsettled.addTo(load, q, covered)
	q.Patterns = false
	pods.unsettled.addTo(load, q, covered)
	return sorted(load), nil
}

// usualExtent is the time that the median node's samples cover. It falls short
// of the window where Prometheus has little history, or is behind the clock.
func usualExtent(nodes map[string]*nodeReadings, window span) span {
	var firsts, lasts []time.Time
	for _, r := range nodes {
		if seen := r.idle.extent(); seen.length() >= time.Second {
			firsts, lasts = append(firsts, seen.from), append(lasts, seen.to)
		}
	}
	if len(firsts) == 0 {
		return window
	}
	slices.SortFunc(firsts, time.Time.Compare)
	slices.SortFunc(lasts, time.Time.Compare)
	return span{firsts[len(firsts)/2], lasts[len(lasts)/2]}
}
