package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

// theirPolicy has the limits of OpenShift's KubeVirt profile. It lacks the total and the profiles.
const theirPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
maxNoOfPodsToEvictPerNode: 2
maxNoOfPodsToEvictTotal: %d
metricsProviders: [{source: Prometheus, prometheus: {url: %q}}]
profiles:
%s`

// profile enables one plugin, for which VMs are evictable.
func profile(plugin, args string) string {
	return fmt.Sprintf(`- name: %[1]s
  plugins: {balance: {enabled: [%[1]s]}}
  pluginConfig:
  - {name: DefaultEvictor, args: {evictLocalStoragePods: true}}
  - {name: %[1]s, args: %[2]s}
`, plugin, args)
}

// loadProfile evicts one pod a host, not OpenShift's two, so that no host sheds more than it must.
func loadProfile(query string) string {
	return profile("LowNodeUtilization", fmt.Sprintf(`{useDeviationThresholds: true, thresholds: {MetricResource: 0},
      targetThresholds: {MetricResource: 10}, evictionLimits: {node: 1},
      metricsUtilization: {source: Prometheus, prometheus: {query: %q}}}`, query))
}

var (
	spreadProfile  = profile("RemovePodsViolatingTopologySpreadConstraint", "{constraints: [DoNotSchedule, ScheduleAnyway]}")
	compactProfile = profile("HighNodeUtilization", "{thresholds: {cpu: 20, memory: 20, pods: 20}}")
)

// asInPod runs in a private mount namespace. The descheduler makes a Prometheus client only where
// it finds a service account's files, though the sandbox's Prometheus asks for no token.
const asInPod = `set -e
account=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs tmpfs /var/run
mkdir -p $account
echo unused | tr -d '\n' > $account/token
cp "$0" $account/ca.crt
exec "$@"`

func (b bench) theirCommand(ctx context.Context, sb *sandbox.Sandbox, prometheusURL, profiles string, evictions int, args ...string) (*exec.Cmd, error) {
	api, err := url.Parse(sb.ControlPlane.URL())
	if err != nil {
		return nil, err
	}
	path := filepath.Join(sb.Dir, "their-policy.yaml")
	cmd := exec.CommandContext(ctx, "unshare", slices.Concat([]string{
		"--map-root-user", "--mount", "sh", "-c", asInPod, sb.ControlPlane.Config(controlplane.Program).CAFile,
		b.descheduler, "--bind-address", "127.0.0.1", "--secure-port", "0", "--policy-config-file", path,
		"--kubeconfig", sb.ControlPlane.Kubeconfig(controlplane.Program), "--feature-gates", "EvictionsInBackground=true",
	}, args)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port()}
	return cmd, os.WriteFile(path, fmt.Appendf(nil, theirPolicy, evictions, prometheusURL, profiles), 0o600)
}

// softTaint does what OpenShift's soft tainter does beside the descheduler: one taint for a host
// above the mean, and two for a hot one.
func softTaint(ctx context.Context, sb *sandbox.Sandbox) error {
	taint := func(class string) corev1.Taint {
		return corev1.Taint{Key: "nodeutilization.descheduler.openshift.io/" + class, Value: "true", Effect: corev1.TaintEffectPreferNoSchedule}
	}
	excess := aboveMean(sb)
	for _, node := range sb.Nodes() {
		var taints []corev1.Taint
		if excess[node.Name] > 0 {
			taints = append(taints, taint("appropriate"))
		}
		if excess[node.Name] > hotAbove {
			taints = append(taints, taint("overutilized"))
		}
		if len(taints) == len(node.Spec.Taints) {
			continue
		}
		node = node.DeepCopy()
		node.Spec.Taints = taints
		if _, err := sb.Kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("taint %s: %w", node.Name, err)
		}
	}
	return nil
}
