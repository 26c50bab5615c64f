package cluster

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Input is all that a snapshot is built from.
type Input struct {
	Now     time.Time
	Objects object.Lists
	// Schedulers are the profiles that the policy describes.
	Schedulers []policy.SchedulerProfile
	// History holds our own recent moves, those under way included, oldest first.
	History []move.Record
	// Namespace is the one that we run in. Its pods are never evicted.
	Namespace string
	// TaintsTaken says who else is setting or stripping the soft taints, if anyone is.
	TaintsTaken string
	Run         Run
	// Warnings arose while reading, and are passed on to the plan.
	Warnings []string
}

// Run is what a one-shot run knows beyond one cycle. It is zero for a controller and for a preview.
type Run struct {
	// Started is when the run began. However long it lasts, nothing moves twice in it.
	Started time.Time
	// TaintsTemporary is set if the soft taints on the nodes come off when the run ends.
	TaintsTemporary bool
}
