package load

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/file"
)

const sampleDump = "../testdata/dump.yaml"

func sampleObjects(t *testing.T) object.Lists {
	t.Helper()
	objects, warnings, err := file.NewFiles(sampleDump, nil).Objects(t.Context())
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	return objects
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
