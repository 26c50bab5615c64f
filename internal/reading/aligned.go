package reading

import "time"

// arrival is how long after its time a sample may take to reach Prometheus.
const arrival = 30 * time.Second

// Aligned returns the last multiple of a period for which all samples are in. It depends on the
// clock alone, so a one-shot run asks for the same time as a controller that has kept the answer.
func Aligned(now time.Time, period time.Duration) time.Time {
	return now.Add(-min(arrival, period/2)).Truncate(period).Truncate(time.Millisecond).UTC()
}
