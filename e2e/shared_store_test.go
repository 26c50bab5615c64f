package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
)

func TestControllerRefusesABlendedStoreUntilALabelMatcherIsGiven(t *testing.T) {
	t.Parallel()
	cluster := oneHotHost(2)
	s := newSite(t, cluster)
	s.installOurCRD()
	s.applyQuickProfile()
	s.addIdleNamesake(cluster.Hosts[0].Name)

	began := time.Now()
	c := s.startController()
	c.await("the refusal", func() bool { return strings.Contains(c.log(), "--prometheus-label-matcher cluster=VALUE") })
	c.stop()
	s.forbid(began, "the load is blended", movesOrTaints)
	if got := s.diagnose(1); !slices.Contains(got, "node-load Failed ") {
		t.Errorf("doctor found %q", got)
	}

	c = s.startController("--prometheus-label-matcher", "cluster!=other")
	s.awaitTaints(true)
	c.stop()
	s.checkRights()
}

// addIdleNamesake writes the last minutes of another cluster's node.
func (s *site) addIdleNamesake(node string) {
	idle := prometheus.Series{Name: "node_cpu_seconds_total", Labels: prometheus.Labels{"instance": node, "cluster": "other", "cpu": "0", "mode": "idle"}}
	memory := prometheus.Series{Name: "node_memory_MemAvailable_bytes", Labels: prometheus.Labels{"instance": node, "cluster": "other"}}
	now := time.Now()
	for at := now.Add(-10 * time.Minute); !at.After(now); at = at.Add(5 * time.Second) {
		idle.Samples = append(idle.Samples, prometheus.Sample{Time: at, Value: float64(at.Unix())})
		memory.Samples = append(memory.Samples, prometheus.Sample{Time: at, Value: 1 << 30})
	}
	must(s.t, s.Prometheus.Write(s.t.Context(), idle, memory))
}
