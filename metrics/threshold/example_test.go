package threshold_test

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func Example() {
	group := []threshold.Reading{{CPU: 0.85}, {CPU: 0.55}, {CPU: 0.10}}
	scorer := threshold.CPUCombined.Scorer(group)
	var scores []float64
	for _, reading := range group {
		scores = append(scores, scorer.Score(reading))
	}

	// Cool up to the group's mean, and hot from ten points above it.
	band := threshold.Rule{Low: 0, High: 0.1, Deviation: true}.Band(scores)
	for _, score := range scores {
		fmt.Printf("%.2f %s\n", score, band.Class(score))
	}
	// Output:
	// 0.85 Hot
	// 0.55 Middle
	// 0.10 Cool
}
