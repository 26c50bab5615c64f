package cluster

import virtv1 "kubevirt.io/api/core/v1"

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
	is := func(app string) bool { return podLabels[appNameLabel] == app || podLabels["app"] == app }
	hosted := w.ControlPlane() != nil
	_, partOfKubeVirt := podLabels[virtv1.AppLabel]
	switch {
	case w.HostedEtcd():
		return "a hosted cluster's etcd"
	case hosted && w.Ready && w.OwnerGroup != nil && w.OwnerGroup.ReadyMembers() == 1:
		return "a hosted control plane's only Ready replica"
	case partOfKubeVirt:
		return "part of KubeVirt"
	// A URL does not say which pods answer it, so every Prometheus is spared.
	case is("prometheus") || is("thanos-query"):
		return "part of Prometheus"
	case is("virt-rebalancer") || w.Namespace.Name == b.Namespace:
		return "part of virt-rebalancer"
	}
	return ""
}

// HostedEtcd reports whether the pod is a member of a hosted cluster's etcd.
func (w *Workload) HostedEtcd() bool {
	return w.ControlPlane() != nil && (w.Pod.Labels[appNameLabel] == "etcd" || w.Pod.Labels["app"] == "etcd")
}
