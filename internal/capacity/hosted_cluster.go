package capacity

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// hostedCluster is a hosted cluster, as far as it can be seen.
type hostedCluster struct {
	// name is the namespace of its control plane, or failing that of its VMs.
	name          string
	workers, etcd []*cluster.Workload
	pools         []*pool
	maxNodes      *int
	autoscaler    *Autoscaler
}

type pool struct {
	Pool
	// next is nil if the pool has no VM to take the size from.
	next     *cluster.Workload
	replicas int
}

// registry gathers hosted clusters and pools by name.
type registry struct {
	hostedClusters map[string]*hostedCluster
	pools          map[types.NamespacedName]*pool
}

func (r registry) hostedCluster(name string) *hostedCluster {
	if r.hostedClusters[name] == nil {
		r.hostedClusters[name] = &hostedCluster{name: name}
	}
	return r.hostedClusters[name]
}

func (r registry) pool(key types.NamespacedName, owner string) *pool {
	if r.pools[key] == nil {
		r.pools[key] = &pool{Pool: Pool{Namespace: key.Namespace, Name: key.Name, Cluster: owner}}
		t := r.hostedCluster(owner)
		t.pools = append(t.pools, r.pools[key])
	}
	return r.pools[key]
}

func poolOf(w *cluster.Workload) types.NamespacedName {
	return types.NamespacedName{Namespace: w.Namespace.Name, Name: w.VM.Pool}
}

func (s *survey) findHostedClusters(future *whatIf) {
	r := registry{map[string]*hostedCluster{}, map[types.NamespacedName]*pool{}}
	for _, c := range s.now.HostedClusters {
		r.hostedCluster(c.Namespace).maxNodes = c.MaxNodesTotal
	}
	for _, declared := range s.now.NodePools {
		p := r.pool(types.NamespacedName{Namespace: declared.Namespace, Name: declared.Name}, declared.ControlPlane)
		p.Min, p.Max, p.replicas = declared.Min, declared.Max, declared.Replicas
	}
	r.addUndeclared(future.Next)
	for _, w := range s.now.Workloads {
		switch {
		case w.Terminating:
		case w.VM != nil && w.VM.Pool != "":
			p := r.pool(poolOf(w), w.Namespace.Name)
			p.VMs++
			r.hostedCluster(p.Cluster).workers = append(r.hostedCluster(p.Cluster).workers, w)
		case w.HostedEtcd():
			t := r.hostedCluster(w.Namespace.Name)
			t.etcd = append(t.etcd, w)
		}
	}
	for _, w := range future.Pending {
		if p := r.pools[poolOf(w)]; p != nil {
			p.Pending++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.hostedClusters)) {
		t := r.hostedClusters[name]
		slices.SortFunc(t.pools, func(x, y *pool) int {
			return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
		})
		s.hostedClusters = append(s.hostedClusters, t)
	}
}

// addUndeclared knows pools by their VMs' labels. Clusters whose control planes run elsewhere may share a namespace.
func (r registry) addUndeclared(next map[types.NamespacedName]*cluster.Workload) {
	for key, w := range next {
		owner := key.Namespace
		if id := w.VM.Instance.Labels[wellknown.InfraIDLabel]; id != "" && sharesNamespace(w, id) {
			owner += "/" + id
		}
		r.pool(key, owner).next = w
	}
}

func sharesNamespace(w *cluster.Workload, id string) bool {
	return w.Namespace.ControlPlane == nil && slices.ContainsFunc(w.Namespace.Workloads, func(other *cluster.Workload) bool {
		return other.VM != nil && cmp.Or(other.VM.Instance.Labels[wellknown.InfraIDLabel], id) != id
	})
}
