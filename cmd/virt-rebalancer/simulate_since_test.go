package main

import (
	"testing"
	"time"
)

func TestSinceTakesADurationInRange(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"24h": 24 * time.Hour, "7d": 168 * time.Hour, "1.5h": 90 * time.Minute, "5m": 5 * time.Minute,
		"": 0, "24": 0, "0": 0, "-1h": 0, "4m": 0, "32d": 0,
	} {
		var got sinceFlag
		if err := got.Set(text); time.Duration(got) != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %s (%v), want %s", text, time.Duration(got), err, want)
		}
	}
}
