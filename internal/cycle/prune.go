package cycle

import (
	"context"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

const (
	// pruneAfter leaves people, and whatever scrapes KubeVirt, time to see how a migration ended.
	pruneAfter = time.Hour
	// maxPrunes keeps a backlog from holding up a cycle.
	maxPrunes = 20
)

// prune deletes our finished migrations whose records are stored, or too old to matter.
// Call it after saving the history. A failure is only a warning: the next cycle tries again.
func (c *Cycle) prune(ctx context.Context, pass *Pass, objects cluster.Objects, recorded bool) {
	pruner, ok := c.Mover.(Pruner)
	if !ok {
		return
	}
	before := c.horizon()
	if archive, ok := c.History.(Archive); ok && recorded && archive.Stored() {
		before = c.Clock.Now().Add(-pruneAfter)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	left := maxPrunes
	for _, vmim := range objects.Migrations {
		if !vmim.IsFinal() || vmim.DeletionTimestamp != nil || !endOf(vmim).Before(before) {
			continue
		}
		if _, ours := migrator.RequestOf(vmim); !ours {
			continue
		}
		if err := pruner.Prune(ctx, vmim.Namespace, vmim.Name); err != nil {
			pass.Plan.Warnings = append(pass.Plan.Warnings, err.Error())
			return
		}
		if left--; left == 0 {
			return
		}
	}
}
