package cycle

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Recall returns the stored records and virt-rebalancer's migrations, oldest first, each ended as a reading would end it.
// Pods and VMIs matter only to the records that are still under way. Where the objects show how a move ended but not when, Ended is zero.
func Recall(stored []move.Record, objects object.Lists, now time.Time) []move.Record {
	all := records(stored).withMigrationsIn(objects)
	for i := range all {
		if all[i].UnderWay() {
			all[i:i+1].withEndsIn(objects, now, nil)
			all[i].Ended = time.Time{}
		}
	}
	return all
}
