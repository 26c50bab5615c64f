package source

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type readerFunc func(metrics.Query) (*metrics.Load, error)

func (f readerFunc) Read(_ context.Context, q metrics.Query) (*metrics.Load, error) { return f(q) }

func TestBothWindowsAreReadAtOnce(t *testing.T) {
	p, now := policy.Default(), time.Unix(1_800_000_000, 0)
	p.Goals.Load.Query = "node_load1 / 64"
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	source := Prometheus{client: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		bothAsked.Done()
		bothAsked.Wait()
		want := metrics.Query{At: now, Window: q.Window, Patterns: q.Window == p.Windows.Long, Score: "node_load1 / 64", Nodes: []metrics.Node{
			{Name: "host-1", Hostname: "host-1", Addresses: []string{"127.0.0.11"}, MemoryBytes: 64 << 30},
		}}
		if diff := cmp.Diff(want, q); diff != "" {
			t.Error(diff)
		}
		return &metrics.Load{Window: q.Window}, nil
	})}
	got, err := source.Readings(t.Context(), now, sampleObjects(t).Nodes, p)
	if err != nil || got.Short.Window != p.Windows.Short || got.Long.Window != p.Windows.Long {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheShortWindowIsNotUsedAlone(t *testing.T) {
	p, tooMuch := policy.Base(), errors.New("too many samples")
	source := Prometheus{client: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		if q.Window == p.Windows.Long {
			return nil, tooMuch
		}
		return &metrics.Load{}, nil
	})}
	if got, err := source.Readings(t.Context(), time.Now(), nil, p); !errors.Is(err, tooMuch) || got != (cluster.Readings{}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
