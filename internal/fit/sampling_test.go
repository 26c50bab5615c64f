package fit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWorstSampleAgainstEverySample(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		scores, levels := make([]float64, 2+random.IntN(30)), 1+random.IntN(20)
		for i := range scores {
			scores[i] = float64(random.IntN(levels))
		}
		size, want := 1+random.IntN(len(scores)-1), math.Inf(1)
		for start := range scores {
			want = min(want, slices.Max(slices.Concat(scores, scores)[start:start+size]))
		}
		if got := worstSample(scores, size); got != want {
			t.Fatalf("samples of %d of %v: got %g, want %g", size, scores, got, want)
		}
	}
}
