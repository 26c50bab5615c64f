package eligibility

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
)

const (
	// The breaker judges by the latest recentMigrations, and trips on no fewer than leastFailures.
	recentMigrations, leastFailures = 8, 4
	// firstRetry doubles with each retry that fails, up to lastRetry.
	firstRetry, lastRetry = 10 * time.Minute, 2 * time.Hour

	// Balancing waits while over one host in lostOneIn has gone within lossWindow: the
	// cluster needs its room and its migration slots for what those hosts ran.
	lostOneIn  = 5
	lossWindow = 10 * time.Minute
)

// Pause is what holds back all moves, or all migrations, for now.
type Pause struct {
	// Why is empty if nothing does.
	Why move.Refusal
	// HalfOpen is set while one migration at a time tests whether they work again.
	HalfOpen bool
}

// StopsAll reports whether evictions are held back too.
func (p Pause) StopsAll() bool { return p.Why.Refused() && p.Why.Reason != move.MigrationsFailing }

func pauseOf(s *cluster.Snapshot) Pause {
	if order := pause.In(s.Objects.Namespaces, s.Now); order != nil {
		return Pause{Why: move.Refuse(move.Paused, "%s", order)}
	}
	if lost, all := lostHosts(s); lost*lostOneIn > all {
		return Pause{Why: move.Refuse(move.HostsFailing, "%d of %d hosts were lost in the last %.0f minutes, so nothing moves until the cluster has steadied",
			lost, all, lossWindow.Minutes())}
	}
	return breaker(s)
}

func lostHosts(s *cluster.Snapshot) (lost, all int) {
	for _, n := range s.Nodes {
		all++
		if slices.ContainsFunc(n.Object.Status.Conditions, func(c corev1.NodeCondition) bool {
			// A node that has only just joined was never there to be lost.
			since := c.LastTransitionTime.Time
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && s.Now.Sub(since) < lossWindow &&
				(c.Status == corev1.ConditionUnknown || since.Sub(n.Object.CreationTimestamp.Time) > time.Minute)
		}) {
			lost++
		}
	}
	return lost, all
}

// breaker stops migrations when most recent ones have failed, the last among them.
func breaker(s *cluster.Snapshot) Pause {
	ended := slices.DeleteFunc(slices.Clone(s.History), func(r move.Record) bool {
		return r.Action != move.Migrate || r.UnderWay() || r.Result == move.Skipped
	})
	slices.SortStableFunc(ended, func(a, b move.Record) int { return a.Ended.Compare(b.Ended) })
	recent := ended[max(0, len(ended)-recentMigrations):]
	failed := len(slices.DeleteFunc(slices.Clone(recent), func(r move.Record) bool { return !r.Failed() }))
	run := failures(ended)
	if len(run) == 0 || failed < leastFailures || 2*failed <= len(recent) {
		return Pause{}
	}
	last, retries := run[len(run)-1], 0
	for i := 1; i < len(run); i++ {
		if run[i].Started.Sub(run[i-1].Ended) >= firstRetry {
			retries++
		}
	}
	if until := last.Ended.Add(doubled(firstRetry, retries, lastRetry)); until.After(s.Now) {
		return Pause{Why: move.Refuse(move.MigrationsFailing, "%d of the last %d migrations failed, so none starts until one is tried in %s",
			failed, len(recent), between(s.Now, until))}
	}
	return Pause{HalfOpen: true}
}

func paused(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if !r.Ordered && (c.Pause.StopsAll() || w.VM != nil) {
		return c.Pause.Why
	}
	return move.Refusal{}
}
