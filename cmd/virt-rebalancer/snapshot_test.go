package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
)

const savedSample = "../../internal/saved/testdata/v1alpha1.json"

// withSavedSample runs a command with the sample on standard input.
func withSavedSample(t *testing.T, args ...string) (sample, stdout, stderr string) {
	t.Helper()
	data, err := os.ReadFile(savedSample)
	if err != nil {
		t.Fatal(err)
	}
	var out, logs bytes.Buffer
	if code := execute(t.Context(), append(args, "--snapshot", "-"), streams{in: bytes.NewReader(data), out: &out, err: &logs}); code != exitDone {
		t.Fatalf("exit code %d: %s", code, &logs)
	}
	return string(data), out.String(), logs.String()
}

func TestASnapshotIsPlannedUnderItsOwnPolicyAndLoad(t *testing.T) {
	_, stdout, stderr := withSavedSample(t, "plan")
	// Only the sample's KubeDescheduler allows one move a wave.
	if !strings.Contains(stdout, "4 migrations in 4 waves") || !strings.Contains(stderr, "the cluster's KubeDescheduler") {
		t.Errorf("got:\n%s%s", stderr, stdout)
	}
}

func TestASnapshotOfASnapshotLosesNothing(t *testing.T) {
	sample, stdout, _ := withSavedSample(t, "snapshot", "-")
	if diff := cmp.Diff(fixture.JSONContent(t, sample), fixture.JSONContent(t, stdout)); diff != "" {
		t.Errorf("(-sample +written):\n%s", diff)
	}
}
