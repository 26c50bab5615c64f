package load

import (
	"context"
	"errors"
	"strings"
	"testing"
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
	if got, err := source.Readings(t.Context(), start.Add(pastRetry), nil, policy.Default()); err != nil || got.Past == nil || len(got.Short.Warnings) > 0 {
		t.Errorf("later: got %+v, %v", got, err)
	}
}
