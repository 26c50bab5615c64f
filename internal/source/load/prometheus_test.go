package load

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

type readerFunc func(metrics.Query) (*metrics.Load, error)

func (f readerFunc) Read(_ context.Context, q metrics.Query) (*metrics.Load, error) { return f(q) }

func (f readerFunc) Follow(_ context.Context, q metrics.Query) (*metrics.Load, error) { return f(q) }

func (readerFunc) Past(context.Context, time.Time, []metrics.Node, float64) (*metrics.Past, error) {
	return &metrics.Past{}, nil
}

func TestTheShortWindowIsReadBeforeTheLong(t *testing.T) {
	p, now := policy.Default(), time.Unix(1_800_000_000, 0)
	p.Goals.Load.Query = "node_load1 / 64"
	var asked []time.Duration
	source := Prometheus{reader: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		asked = append(asked, q.Window)
		want := metrics.Query{At: now, Window: q.Window, Patterns: q.Window == p.Windows.Long, Score: "node_load1 / 64", Nodes: []metrics.Node{
			{Name: "host-1", Hostname: "host-1", Addresses: []string{"127.0.0.11"}, MemoryBytes: 64 << 30},
		}, Pressure: metrics.PressureSeries{CPU: true}}
		if want.Patterns {
			want.At = now.Add(-5 * time.Minute)
		}
		if diff := cmp.Diff(want, q); diff != "" {
			t.Error(diff)
		}
		return &metrics.Load{Window: q.Window}, nil
	})}
	got, err := source.Readings(t.Context(), now, sampleObjects(t).Nodes, p)
	if err != nil || got.Short.Window != p.Windows.Short || got.Long.Window != p.Windows.Long {
		t.Errorf("got %+v, %v", got, err)
	}
	if want := []time.Duration{p.Windows.Short, p.Windows.Long}; !slices.Equal(asked, want) {
		t.Errorf("asked for %v, want %v", asked, want)
	}
}

func TestTheShortWindowIsNotUsedAlone(t *testing.T) {
	p, tooMuch := policy.Base(), errors.New("too many samples")
	source := Prometheus{reader: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		if q.Window == p.Windows.Long {
			return nil, tooMuch
		}
		return &metrics.Load{}, nil
	})}
	if got, err := source.Readings(t.Context(), time.Now(), nil, p); !errors.Is(err, tooMuch) || got != (usage.Readings{}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABlendInEitherWindowRefusesBoth(t *testing.T) {
	p := policy.Default()
	for _, window := range []time.Duration{p.Windows.Short, p.Windows.Long} {
		source := Prometheus{reader: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
			load := &metrics.Load{Nodes: map[string]metrics.NodeLoad{"sound": {}}}
			if q.Window == window {
				load.Blended, load.Unknown = []string{"b", "a"}, map[string]string{"a": "blended: why", "b": "blended: why"}
			}
			return load, nil
		})}
		got, err := source.Readings(t.Context(), time.Now(), nil, p)
		if wantError(t, err, "a and 1 more is blended: why"); got != (usage.Readings{}) {
			t.Errorf("got %+v, want no readings", got)
		}
	}
}

func TestOnlyThePressureThatTheProfileScoresIsRequired(t *testing.T) {
	for profile, want := range map[threshold.Profile]metrics.PressureSeries{
		threshold.CPUUsage: {CPU: true}, threshold.IOPressure: {IO: true}, threshold.MemoryPressure: {Memory: true},
		threshold.CPUMemoryCombined: {CPU: true, Memory: true},
	} {
		p := policy.Default()
		p.Goals.Load.Profile = profile
		if short, long := queries(time.Now(), nil, p); short.Pressure != want || long.Pressure != want {
			t.Errorf("%s requires %+v and %+v, want %+v", profile, short.Pressure, long.Pressure, want)
		}
	}
}

func TestTheLongWindowIsKeptUntilItMovesOn(t *testing.T) {
	p, start := policy.Default(), time.Unix(1_800_000_000, 0)
	var ends []int
	const down, back = 600, 700
	source := Prometheus{reader: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		second := int(q.At.Sub(start).Seconds())
		if q.Window == p.Windows.Long {
			ends = append(ends, second)
		}
		if second >= down && second < back {
			return &metrics.Load{Unknown: map[string]string{"a": "stale"}}, nil
		}
		return &metrics.Load{Nodes: map[string]metrics.NodeLoad{"a": {}}}, nil
	})}
	for _, step := range []struct {
		name   string
		second int
		ends   []int
	}{
		{"the first reading", 40, []int{0}},
		{"the next cycle", 100, nil},
		{"before the last samples are in", 310, nil},
		{"five minutes on", 340, []int{300}},
		{"while a node is down", 640, []int{600}},
		{"when it is back", 740, []int{720}},
		{"just after that", 750, nil},
		{"once the usual window has it", 940, []int{900}},
	} {
		ends = nil
		got, err := source.Readings(t.Context(), start.Add(time.Duration(step.second)*time.Second), nil, p)
		if err != nil || len(got.Long.Nodes) != len(got.Short.Nodes) || !slices.Equal(ends, step.ends) {
			t.Errorf("%s: got %+v and %v from windows that end at %v, want %v", step.name, got, err, ends, step.ends)
		}
	}
}
