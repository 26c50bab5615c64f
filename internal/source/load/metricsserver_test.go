package load

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func metricsServerAt(t *testing.T, handler http.HandlerFunc) *MetricsServer {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	reader, err := NewMetricsServer(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func TestMetricsServerSamples(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	node := func(name string, age time.Duration, cpu string) metricsapi.NodeMetrics {
		return metricsapi.NodeMetrics{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Timestamp: metav1.NewTime(now.Add(-age)),
			Window: metav1.Duration{Duration: 20 * time.Second}, Usage: cpuAndMemory(cpu, "4Gi"),
		}
	}
	pod := func(name string, age time.Duration, labels map[string]string, cpus ...string) metricsapi.PodMetrics {
		sample := metricsapi.PodMetrics{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: labels}, Timestamp: metav1.NewTime(now.Add(-age))}
		for _, cpu := range cpus {
			sample.Containers = append(sample.Containers, metricsapi.ContainerMetrics{Usage: cpuAndMemory(cpu, "1Ki")})
		}
		return sample
	}
	launcher := map[string]string{"kubevirt.io": "virt-launcher", "kubevirt.io/created-by": "uid"}
	lists := map[string]any{
		"nodes": metricsapi.NodeMetricsList{Items: []metricsapi.NodeMetrics{
			node("good", 0, "2000000000n"), node("stale", time.Hour, "1"), node("absurd", 0, "80"), node("zero", 0, "0"),
		}},
		"pods": metricsapi.PodMetricsList{Items: []metricsapi.PodMetrics{
			pod("web", 0, nil, "250m", "500m"), pod("old", time.Hour, nil, "1"), pod("starting", 0, nil),
			pod("virt-launcher-db-a", 0, launcher, "100m"), pod("virt-launcher-db-b", 0, launcher, "1"),
		}},
	}
	reader := metricsServerAt(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(lists[path.Base(r.URL.Path)]); err != nil {
			t.Error(err)
		}
	})
	var nodes []*corev1.Node
	for _, name := range []string{"good", "stale", "absurd", "zero", "missing"} {
		nodes = append(nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Status:     corev1.NodeStatus{Capacity: cpuAndMemory("8", "10Gi"), Allocatable: cpuAndMemory("7", "8Gi")},
		})
	}

	got, err := reader.Readings(t.Context(), now, nodes)
	if err != nil {
		t.Fatal(err)
	}
	want := &metrics.Load{
		Window: 20 * time.Second,
		Nodes:  map[string]metrics.NodeLoad{"good": {CPU: 0.25, Memory: 0.5, Sampled: now}},
		Unknown: map[string]string{
			"stale":   "its sample in metrics-server is not of the last 2m0s",
			"absurd":  "metrics-server says that it uses 1000% of its CPU and 40% of its memory",
			"zero":    "metrics-server says that it uses 0% of its CPU and 40% of its memory",
			"missing": "metrics-server has no sample of it",
		},
		Workloads: []metrics.WorkloadLoad{
			{Kind: metrics.Pod, Namespace: "ns", Name: "web", CPU: 0.75, Memory: 2048, Share: 1},
			{Kind: metrics.Pod, Namespace: "ns", Name: "virt-launcher-db-a", CPU: 1, Memory: 1024, Share: 1},
		},
	}
	for _, load := range []*metrics.Load{got.Short, got.Long} {
		if diff := cmp.Diff(want, load, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestMetricsServerFailuresNameTheFix(t *testing.T) {
	for status, fix := range map[int]string{http.StatusForbidden: "grant list", http.StatusNotFound: "installed", http.StatusServiceUnavailable: "running"} {
		reader := metricsServerAt(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if got, err := reader.Readings(t.Context(), time.Now(), nil); err == nil || !strings.Contains(err.Error(), fix) || got.Short != nil {
			t.Errorf("status %d gave %+v and %v, want only an error with %q", status, got, err, fix)
		}
	}
}
