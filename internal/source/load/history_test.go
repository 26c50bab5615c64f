package load

import (
	"context"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func (f readerFunc) ReadSteps(_ context.Context, q metrics.Query, step time.Duration) (loads []*metrics.Load, err error) {
	for left := q.Window; left > 0; left -= step {
		load, err := f(metrics.Query{At: q.At.Add(step - left), Window: step})
		if err != nil {
			return nil, err
		}
		loads = append(loads, load)
	}
	return loads, nil
}

func TestHistoryIsReadInBoundedSteps(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Unix(1_800_000_000, 0)
	source := Prometheus{steps: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		return &metrics.Load{Window: q.Window, Nodes: map[string]metrics.NodeLoad{"a": {Sampled: q.At}}}, nil
	})}
	for length, step := range map[time.Duration]time.Duration{
		time.Minute: time.Minute, time.Hour: time.Minute, day: 5 * time.Minute, 7 * day: 5 * time.Minute, 28 * day: 20 * time.Minute,
	} {
		loads, err := source.History(t.Context(), now, length, nil)
		if err != nil || len(loads) != int(length/step) {
			t.Fatalf("%s: got %d steps (%v), want %d", length, len(loads), err, length/step)
		}
		for i, load := range loads {
			if want := now.Add(time.Duration(i+1)*step - length); !load.Nodes["a"].Sampled.Equal(want) {
				t.Fatalf("%s: step %d ends at %s, want %s", length, i, load.Nodes["a"].Sampled, want)
			}
		}
	}
}
