package load

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type pastReader struct {
	readerFunc
	asked int
	err   error
}

func (r *pastReader) Past(context.Context, time.Time, []metrics.Node, float64) (*metrics.Past, error) {
	if r.asked++; r.err != nil {
		return nil, r.err
	}
	return &metrics.Past{}, nil
}

func noLoad(metrics.Query) (*metrics.Load, error) { return &metrics.Load{}, nil }

func TestThePastIsReadOnlyForALoadGoalThatUsesPrometheus(t *testing.T) {
	byRequests := policy.Default()
	byRequests.Goals.Load.Source = policy.Requests
	for i, p := range []policy.Policy{policy.Default(), byRequests, policy.Base()} {
		source := Prometheus{reader: &pastReader{readerFunc: noLoad}}
		if got, err := source.Readings(t.Context(), time.Now(), nil, p); err != nil || (got.Past != nil) != (i == 0) {
			t.Errorf("policy %d: got %+v, %v", i, got, err)
		}
	}
}

func TestAFailureOfThePastIsAWarningAndIsNotRepeatedAtOnce(t *testing.T) {
	reader, start := &pastReader{readerFunc: noLoad, err: errors.New("too slow")}, time.Now()
	source := Prometheus{reader: reader}
	for _, after := range []time.Duration{0, pastRetry / 2} {
		got, err := source.Readings(t.Context(), start.Add(after), nil, policy.Default())
		if err != nil || got.Past != nil || reader.asked != 1 || !strings.Contains(strings.Join(got.Short.Warnings, ""), "too slow") {
			t.Errorf("after %s and %d tries: got %+v, %v", after, reader.asked, got, err)
		}
	}
	reader.err = nil
	if got, err := source.Readings(t.Context(), start.Add(pastRetry+time.Second), nil, policy.Default()); err != nil || got.Past == nil || len(got.Short.Warnings) > 0 {
		t.Errorf("later: got %+v, %v", got, err)
	}
}

// silentPast never answers for the past.
type silentPast struct{ readerFunc }

func (silentPast) Past(ctx context.Context, _ time.Time, _ []metrics.Node, _ float64) (*metrics.Past, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestASlowPastLeavesTheCycleTimeAndSparesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := Prometheus{reader: silentPast{noLoad}}
		for _, want := range []time.Duration{2 * pastRetry, 0} {
			ctx, cancel := context.WithTimeout(t.Context(), 4*pastRetry)
			began := time.Now()
			got, err := source.Readings(ctx, began, nil, policy.Default())
			if took := time.Since(began); err != nil || took != want || got.Long == nil || len(got.Short.Warnings) != 1 {
				t.Errorf("got %+v and %v after %s, want a warning after %s", got, err, took, want)
			}
			cancel()
		}
	})
}
