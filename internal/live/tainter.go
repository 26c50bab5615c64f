package live

import (
	"context"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// tainter is the cycle.Tainter of a real cluster.
type tainter struct{ nodes *softtaint.Tainter }

func (t tainter) Apply(ctx context.Context, change plan.TaintChange) error {
	return t.nodes.Apply(ctx, []softtaint.Change{{Node: change.Node, Add: keys(change.Add), Remove: keys(change.Remove)}})
}

func (t tainter) Clear(ctx context.Context) error {
	_, err := t.nodes.Clear(ctx)
	return err
}

func keys(names []string) []softtaint.Key {
	all := make([]softtaint.Key, len(names))
	for i, name := range names {
		all[i] = softtaint.Key(name)
	}
	return all
}
