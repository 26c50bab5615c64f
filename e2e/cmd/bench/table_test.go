package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTableShowsMedianRangeAndRatio(t *testing.T) {
	got := newTable("Row")
	for _, seconds := range []float64{9, 1, 2, 3} {
		got.add(ours, []figure{{"Time", 1, seconds}, {"Moves", 0, 7}})
		got.add(fetching, []figure{{"Time", 1, 4}})
	}
	want := `
### Row

| Median (range) of 4 | virt-rebalancer | fetching alone | Ratio to fetching alone |
|---|---|---|---|
| Time | 2.5 (1.0-9.0) | 4.0 | 0.938 |
| Moves | 7 |  |  |
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
