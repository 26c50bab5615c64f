package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

// blockedPause is the longest that a drain stays Blocked after its blocker has gone. Someone waits for it, and the interval may be hours.
const blockedPause = 15 * time.Second

// drains says when the drains by annotation need their next cycle.
type drains struct {
	// seen is how they stood before the last one.
	seen []maintenance.Drain
	due  time.Time
}

// drainAnnotated serves a person's order, and so goes on under a pause and in every mode.
func (l *leader) drainAnnotated(ctx context.Context) error {
	now := maintenance.Drains(l.watch.Nodes())
	allowed := l.config.policy != nil && l.config.management() == policy.Managed && !l.DryRun
	if !allowed || len(now) == 0 || (slices.Equal(now, l.drains.seen) && time.Now().Before(l.drains.due)) {
		l.drains.seen = now
		return nil
	}
	l.session.Configure(ctx, *l.config.policy, l.Prometheus, l.config.warnings)
	pass, changed, err := maintenance.DrainAnnotated(ctx, l.session.Cycle)
	for _, d := range changed {
		l.Log.Info("drain by annotation", zap.String("node", d.Node), zap.String("status", cmp.Or(string(d.Status), "called off")), zap.String("detail", d.Detail))
	}
	pause := l.config.policy.Interval
	if err != nil || anyIs(now, maintenance.Draining) {
		pause = min(pause, retryPause)
	} else if anyIs(now, maintenance.Blocked) {
		pause = min(pause, blockedPause)
	}
	l.drains = drains{seen: now, due: time.Now().Add(pause)}
	if pass != nil {
		l.moving = l.moving || slices.ContainsFunc(pass.Records(), move.Record.UnderWay)
	}
	return err
}

func anyIs(all []maintenance.Drain, status maintenance.DrainStatus) bool {
	return slices.ContainsFunc(all, func(d maintenance.Drain) bool { return d.Status == status })
}

// cachedNodes tells the cache of each write to a node, so that the next cycle sees it.
type cachedNodes struct {
	cycle.NodeEditor
	watch *kube.Watch
}

func (c cachedNodes) Edit(ctx context.Context, node string, edit cycle.NodeEdit) error {
	defer c.watch.Tainted(node)
	return c.NodeEditor.Edit(ctx, node, edit)
}
