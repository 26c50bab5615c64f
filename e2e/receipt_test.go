package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

const quickReceipts = `apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
mode: Automatic
interval: 1s
loadHistory: {short: 1m}
`

func TestAMoveGetsItsReceipt(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(2)}
	for _, name := range []string{"db", "web"} {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: name, Host: "host-01", Use: sandbox.Use{CPU: 4}})
	}
	s := newSite(t, cluster)
	path := filepath.Join(s.Dir, "policy.yaml")
	must(t, controlplane.ReplaceFile(path, quickReceipts))
	c := s.startController("--config", path)
	c.await("a receipt", func() bool { return c.metric("virt_rebalancer_receipts_total") > 0 })
	c.awaitCycles(2)
	for _, name := range []string{"receipts_total", "receipt_migration_seconds_count"} {
		if got := c.metric("virt_rebalancer_" + name); got != 1 {
			t.Errorf("%s is %v, want 1", name, got)
		}
	}
	measured := c.metric("virt_rebalancer_receipt_load_sum", `host="source"`, `resource="cpu"`, `stage="measured"`)
	c.stop()

	type loads struct{ From, To struct{ CPU float64 } }
	var records []struct {
		Name       string
		Prediction struct{ Before, After loads }
		Receipt    struct{ Loads loads }
	}
	stored, err := s.Kube.CoreV1().ConfigMaps(ourName).Get(t.Context(), historyName, metav1.GetOptions{})
	must(t, err)
	must(t, json.Unmarshal([]byte(stored.Data["records"]), &records))
	if len(records) != 1 {
		t.Fatalf("want one record, got %s", stored.Data["records"])
	}
	predicted, got := records[0].Prediction, records[0].Receipt.Loads
	if math.Abs(got.From.CPU-predicted.After.From.CPU) > 0.03 || math.Abs(got.To.CPU-predicted.After.To.CPU) > 0.03 ||
		got.From.CPU > predicted.Before.From.CPU-0.1 || got.From.CPU != measured {
		t.Errorf("predicted %+v, but the history has %+v and the metrics %v", predicted, got, measured)
	}

	events, err := s.Kube.CoreV1().Events(corev1.NamespaceAll).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=RebalanceReceipt"})
	must(t, err)
	if len(events.Items) != 1 {
		t.Fatalf("%d Events, want 1", len(events.Items))
	}
	event := events.Items[0]
	t.Log(event.Message)
	if event.InvolvedObject.Name != records[0].Name || !strings.Contains(event.Message, "host-02: CPU was") || !strings.Contains(event.Message, "migration took") {
		t.Errorf("the Event on %s says %q", event.InvolvedObject.Name, event.Message)
	}
	s.person("viewer").run(0, "history", records[0].Name, fmt.Sprintf("→ %.0f%% (predicted %.0f%%)", 100*got.From.CPU, 100*predicted.After.From.CPU))
}
