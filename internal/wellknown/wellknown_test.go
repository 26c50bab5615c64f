package wellknown_test

import (
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func TestOnlyAPlainFalseHoldsNothing(t *testing.T) {
	for value, want := range map[string]bool{
		"": true, "true": true, "until the audit": true, "falsely": true,
		"false": false, "False": false, "FALSE": false, " false\n": false, "0": false,
	} {
		if got := wellknown.Holds(value); got != want {
			t.Errorf("Holds(%q) = %t, want %t", value, got, want)
		}
	}
}

func TestPausedUntil(t *testing.T) {
	now := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	for until, want := range map[string]bool{
		"true": true, "2026-03-02T12:00:01Z": true, "2026-03-02T08:00:00-05:00": true,
		"": false, "false": false, "2026-03-02T12:00:00Z": false, "tomorrow": false,
	} {
		if got := wellknown.Paused(until, now); got != want {
			t.Errorf("Paused(%q) = %t, want %t", until, got, want)
		}
	}
}
