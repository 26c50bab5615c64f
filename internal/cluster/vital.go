package cluster

import (
	"cmp"

	virtv1 "kubevirt.io/api/core/v1"
)

const appNameLabel = "app.kubernetes.io/name"

// markVital finds the pods whose eviction would hurt a hosted cluster, KubeVirt, or our own work.
func (b *builder) markVital() {
	for _, w := range b.Workloads {
		if w.VM == nil {
			w.Vital = b.vital(w)
		}
	}
}

func (b *builder) vital(w *Workload) string {
	podLabels := w.Pod.Labels
	app := cmp.Or(podLabels[appNameLabel], podLabels["app"])
	hosted := w.ControlPlane() != nil
	_, partOfKubeVirt := podLabels[virtv1.AppLabel]
	switch {
	case hosted && app == "etcd":
		return "a hosted cluster's etcd"
	case hosted && w.Ready && w.Family != nil && w.Family.ReadyMembers() == 1:
		return "a hosted control plane's only Ready replica"
	case partOfKubeVirt:
		return "part of KubeVirt"
	// A URL does not say which pods answer it, so every Prometheus is spared.
	case app == "prometheus" || app == "thanos-query":
		return "part of Prometheus"
	case app == "virt-rebalancer" || w.Namespace.Name == b.in.Namespace:
		return "part of virt-rebalancer"
	}
	return ""
}
