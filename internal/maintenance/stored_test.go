package maintenance

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func nodeWithRecord(text string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{
		wellknown.MaintenanceAnnotation: string(wellknown.Returning), wellknown.MaintenanceRecordAnnotation: text,
	}}}
}

// A campaign may outlast the release that began it, so the sample never changes.
func TestAStoredRecordOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := record{
		Version: 1, WasCordoned: true, RunsVMs: true, BootID: "boot-1", Services: []string{"longhorn-system"},
		Budgets: []budget{{Namespace: "rook-ceph", Name: "rook-ceph-osd", Healthy: 6, NeedsHost: true}},
	}
	got, err := recordOf(nodeWithRecord(string(stored)))
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAnUnreadableRecordIsRefused(t *testing.T) {
	for text, says := range map[string]string{`{"version":2}`: "version 2", `{"version":`: "--abort"} {
		if _, err := recordOf(nodeWithRecord(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: want an error with %q, got %v", text, says, err)
		}
	}
}
