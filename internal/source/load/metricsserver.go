package load

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const (
	// oldestSample must stay under the time for which a snapshot has nodes settle after
	// a move, or a sample from before the move could pass for one from after it.
	oldestSample = 2 * time.Minute
	// mostPlausible allows for a rate over a short window overshooting the node's capacity a little.
	mostPlausible = 1.1
)

// MetricsServer reads load from the metrics.k8s.io API, which has one recent sample and no history.
type MetricsServer struct {
	client metricsclient.MetricsV1beta1Interface
}

// NewMetricsServer returns a source that asks afresh on every call. It does not contact the server.
func NewMetricsServer(config *rest.Config) (*MetricsServer, error) {
	client, err := metricsclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client for metrics-server: %w", err)
	}
	return &MetricsServer{client}, nil
}

// Readings returns the latest sample, which stands for both windows. A pod's sample does not say where it
// was taken, so the snapshot cannot correct for a move, and has both of its nodes settle instead.
func (s *MetricsServer) Readings(ctx context.Context, now time.Time, nodes []*corev1.Node) (usage.Readings, error) {
	var ofNodes *metricsapi.NodeMetricsList
	var ofPods *metricsapi.PodMetricsList
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		ofNodes, err = s.client.NodeMetricses().List(ctx, metav1.ListOptions{})
		return err
	})
	group.Go(func() (err error) {
		ofPods, err = s.client.PodMetricses(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		return err
	})
	if err := group.Wait(); err != nil {
		return usage.Readings{}, fmt.Errorf("read load from metrics-server: %w%s", err, metricsServerFix(err))
	}
	load := nodeSamples(now, nodes, ofNodes.Items)
	load.Workloads = podSamples(now, ofPods.Items)
	return usage.Readings{Short: load, Long: load}, nil
}

func metricsServerFix(err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "; grant list on nodes and pods in the API group metrics.k8s.io"
	case apierrors.IsNotFound(err), apierrors.IsServiceUnavailable(err):
		return "; check that it is installed and running, as `kubectl top nodes` shows"
	}
	return ""
}

func nodeSamples(now time.Time, nodes []*corev1.Node, samples []metricsapi.NodeMetrics) *metrics.Load {
	load := &metrics.Load{Nodes: make(map[string]metrics.NodeLoad, len(nodes)), Unknown: map[string]string{}}
	byName := make(map[string]*metricsapi.NodeMetrics, len(samples))
	for i := range samples {
		byName[samples[i].Name] = &samples[i]
	}
	for _, node := range nodes {
		sample := byName[node.Name]
		if why := unusable(now, node, sample); why != "" {
			load.Unknown[node.Name] = why
			continue
		}
		whole := cluster.Use{CPU: hardware(node).CPU, Memory: useOf(node.Status.Allocatable).Memory}
		share := useOf(sample.Usage).Over(whole)
		load.Nodes[node.Name] = metrics.NodeLoad{CPU: share.CPU, Memory: share.Memory, Sampled: sample.Timestamp.Time}
		load.Window = max(load.Window, sample.Window.Duration)
	}
	return load
}

func unusable(now time.Time, node *corev1.Node, sample *metricsapi.NodeMetrics) (why string) {
	if sample == nil {
		return "metrics-server has no sample of it"
	}
	if stale(now, sample.Timestamp) {
		return fmt.Sprintf("its sample in metrics-server is not of the last %s", oldestSample)
	}
	// A running node never uses nothing.
	if share := useOf(sample.Usage).Over(hardware(node)); min(share.CPU, share.Memory) <= 0 || max(share.CPU, share.Memory) > mostPlausible {
		return fmt.Sprintf("metrics-server says that it uses %.0f%% of its CPU and %.0f%% of its memory", 100*share.CPU, 100*share.Memory)
	}
	return ""
}

func stale(now time.Time, sampled metav1.Time) bool {
	return now.Sub(sampled.Time).Abs() > oldestSample
}

func hardware(node *corev1.Node) cluster.Use {
	capacity, allocatable := useOf(node.Status.Capacity), useOf(node.Status.Allocatable)
	return cluster.Use{CPU: max(capacity.CPU, allocatable.CPU), Memory: max(capacity.Memory, allocatable.Memory)}
}

func useOf(list corev1.ResourceList) cluster.Use {
	return cluster.Use{CPU: list.Cpu().AsApproximateFloat64(), Memory: list.Memory().AsApproximateFloat64()}
}

// podSamples gives a VM one entry, though it has two launchers around a migration.
func podSamples(now time.Time, samples []metricsapi.PodMetrics) []metrics.WorkloadLoad {
	loads := make([]metrics.WorkloadLoad, 0, len(samples))
	ofVM := map[string]int{}
	for i := range samples {
		sample := &samples[i]
		var use cluster.Use
		for _, container := range sample.Containers {
			use = use.Plus(useOf(container.Usage))
		}
		if len(sample.Containers) == 0 || stale(now, sample.Timestamp) || min(use.CPU, use.Memory) < 0 {
			continue
		}
		if vm := sample.Labels[virtv1.CreatedByLabel]; vm != "" && sample.Labels[virtv1.AppLabel] == "virt-launcher" {
			if twin, seen := ofVM[vm]; seen {
				loads[twin].CPU, loads[twin].Memory = max(loads[twin].CPU, use.CPU), max(loads[twin].Memory, use.Memory)
				continue
			}
			ofVM[vm] = len(loads)
		}
		loads = append(loads, metrics.WorkloadLoad{Kind: metrics.Pod, Namespace: sample.Namespace, Name: sample.Name, CPU: use.CPU, Memory: use.Memory, Share: 1})
	}
	return loads
}
