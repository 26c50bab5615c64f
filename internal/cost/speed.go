package cost

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// The measured speed is the median of the latest speedSamples migrations, and of no fewer than leastSpeedSamples.
	speedSamples, leastSpeedSamples = 15, 3
	// A smaller VM's migration is mostly set-up, and would make the network look slow and every VM too dirty.
	leastSampleBytes = 4 * gibibyte
	// setUpSeconds of a migration, but at most half of it, are taken to copy nothing.
	setUpSeconds = 5.0
)

// measuredSpeed returns the bytes a second that recent migrations copied, or 0 if too few can tell.
func measuredSpeed(history []move.Record) float64 {
	var speeds []float64
	for _, r := range slices.Backward(history) {
		p := r.Prediction
		if r.Receipt == nil || r.Receipt.Seconds == nil || p.Throttled || p.UsedBytes < leastSampleBytes {
			continue
		}
		seconds := max(1, *r.Receipt.Seconds) // KubeVirt counts whole seconds
		// What the VM dirtied meanwhile was copied too.
		speeds = append(speeds, float64(p.UsedBytes)/max(seconds-setUpSeconds, seconds/2)+float64(p.DirtyRate))
		if len(speeds) == speedSamples {
			break
		}
	}
	if len(speeds) < leastSpeedSamples {
		return 0
	}
	slices.Sort(speeds)
	return (speeds[(len(speeds)-1)/2] + speeds[len(speeds)/2]) / 2
}
