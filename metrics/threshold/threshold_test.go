package threshold_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var nearly = cmpopts.EquateApprox(0, 1e-9)

func TestBandsAndClasses(t *testing.T) {
	const hot, middle, cool, unknown = threshold.Hot, threshold.Middle, threshold.Cool, threshold.Unknown
	type classes = []threshold.Class
	symmetric, asymmetric := threshold.Rule{Low: 0.1, High: 0.1, Deviation: true}, threshold.Rule{High: 0.1, Deviation: true}
	for name, tc := range map[string]struct {
		rule      threshold.Rule
		scores    []float64
		low, high float64
		want      classes
	}{
		"static":            {threshold.Rule{Low: 0.2, High: 0.5}, []float64{0.2, 0.21, 0.5, 0.51}, 0.2, 0.5, classes{cool, middle, middle, hot}},
		"symmetric":         {symmetric, []float64{0.2, 0.45, 0.55, 0.8}, 0.4, 0.6, classes{cool, middle, middle, hot}},
		"asymmetric":        {asymmetric, []float64{0.2, 0.45, 0.55, 0.8}, 0.5, 0.6, classes{cool, cool, middle, hot}},
		"on the thresholds": {symmetric, []float64{0.6, 0.7, 0.8}, 0.6, 0.8, classes{cool, middle, middle}},
		"an even group":     {asymmetric, slices.Repeat([]float64{0.1}, 7), 0.1, 0.2, slices.Repeat(classes{cool}, 7)},
		"clamped at 0":      {symmetric, []float64{0, 0.1}, 0, 0.15, classes{cool, middle}},
		"clamped at 1":      {symmetric, []float64{0.9, 1}, 0.85, 1, classes{middle, middle}},
		"no nodes":          {symmetric, nil, 0, 0.1, nil},
		"NaN and infinity":  {symmetric, []float64{0.2, math.NaN(), math.Inf(-1), 0.8}, 0.4, 0.6, classes{cool, unknown, unknown, hot}},
	} {
		t.Run(name, func(t *testing.T) {
			band := tc.rule.Band(tc.scores)
			if diff := cmp.Diff(threshold.Band{Low: tc.low, High: tc.high}, band, nearly); diff != "" {
				t.Errorf("band (-want +got):\n%s", diff)
			}
			var got classes
			for _, score := range tc.scores {
				got = append(got, band.Class(score))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("classes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestScores(t *testing.T) {
	type group = []threshold.Reading
	mixed := group{
		{CPU: 0.9, Memory: 0.8, CPUPressure: 0.2, MemoryPressure: 0.1, IOPressure: 0.05, Query: 0.33},
		{CPU: 0.7, Memory: 0.7, CPUPressure: 0.4, MemoryPressure: 0.3, IOPressure: 0.15, Query: 0.44},
		{CPU: 0.5, Memory: 0.6},
	}
	for name, tc := range map[string]struct {
		profile threshold.Profile
		group   group
		want    []float64
	}{
		"CPU":                      {threshold.CPUUsage, mixed, []float64{0.9, 0.7, 0.5}},
		"CPU pressure":             {threshold.CPUPressure, mixed, []float64{0.2, 0.4, 0}},
		"CPU pressure above 70%":   {threshold.CPUPressureByUtilization, mixed, []float64{0.2, 0, 0}},
		"memory pressure":          {threshold.MemoryPressure, mixed, []float64{0.1, 0.3, 0}},
		"I/O pressure":             {threshold.IOPressure, mixed, []float64{0.05, 0.15, 0}},
		"query":                    {threshold.Query, mixed, []float64{0.33, 0.44, 0}},
		"combined, below 80%":      {threshold.CPUCombined, mixed, []float64{0.9, 0.7, 0.5}},
		"combined, all switch":     {threshold.CPUCombined, group{{CPU: 1, CPUPressure: 0.3}, {CPU: 0.65, CPUPressure: 0.1}}, []float64{0.3, 0}},
		"distance from the mean":   {threshold.CPUMemoryCombined, mixed, []float64{3 * math.Sqrt(0.04+0.01+0.16/9+0.04/9), 0, 0}},
		"distance is capped":       {threshold.CPUMemoryCombined, group{{CPU: 1}, {}}, []float64{1, 0}},
		"distance in memory alone": {threshold.CPUMemoryCombined, group{{CPU: 0.2, Memory: 0.6}, {CPU: 0.4, Memory: 0.2}}, []float64{0.6, 0.3}},
		"evenly saturated":         {threshold.CPUMemoryCombined, slices.Repeat(group{{CPU: 1, Memory: 1, CPUPressure: 0.5}}, 3), []float64{0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			scorer := tc.profile.Scorer(tc.group)
			var got []float64
			for _, reading := range tc.group {
				got = append(got, scorer.Score(reading))
			}
			if diff := cmp.Diff(tc.want, got, nearly); diff != "" {
				t.Errorf("scores (-want +got):\n%s", diff)
			}
		})
	}
}

func TestCombinedSwitchesAt80PercentInAGroupOfAnySize(t *testing.T) {
	for cpu, want := range map[float64]threshold.Profile{0.799: threshold.CPUUsage, 0.8: threshold.CPUPressureByUtilization} {
		for nodes := 1; nodes <= 20; nodes++ {
			if got := threshold.CPUCombined.Scorer(slices.Repeat([]threshold.Reading{{CPU: cpu}}, nodes)).Profile(); got != want {
				t.Errorf("%d nodes at %v: got %s, want %s", nodes, cpu, got, want)
			}
		}
	}
}
