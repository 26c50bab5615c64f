package capacity

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// tenant is a hosted cluster, as far as it can be seen.
type tenant struct {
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

// roll gathers tenants and pools by name.
type roll struct {
	tenants map[string]*tenant
	pools   map[types.NamespacedName]*pool
}

func (r roll) tenant(name string) *tenant {
	if r.tenants[name] == nil {
		r.tenants[name] = &tenant{name: name}
	}
	return r.tenants[name]
}

func (r roll) pool(key types.NamespacedName, owner string) *pool {
	if r.pools[key] == nil {
		r.pools[key] = &pool{Pool: Pool{Namespace: key.Namespace, Name: key.Name, Cluster: owner}}
		t := r.tenant(owner)
		t.pools = append(t.pools, r.pools[key])
	}
	return r.pools[key]
}

func poolOf(w *cluster.Workload) types.NamespacedName {
	return types.NamespacedName{Namespace: w.Namespace.Name, Name: w.VM.Pool}
}

func (s *survey) findTenants(outlook *cluster.Outlook) {
	r := roll{map[string]*tenant{}, map[types.NamespacedName]*pool{}}
	for _, c := range s.now.HostedClusters {
		r.tenant(c.Namespace).maxNodes = c.MaxNodesTotal
	}
	for _, declared := range s.now.NodePools {
		p := r.pool(types.NamespacedName{Namespace: declared.Namespace, Name: declared.Name}, declared.ControlPlane)
		p.Min, p.Max, p.replicas = declared.Min, declared.Max, declared.Replicas
	}
	r.addUndeclared(outlook.Next)
	for _, w := range s.now.Workloads {
		switch {
		case w.Leaving:
		case w.VM != nil && w.VM.Pool != "":
			p := r.pool(poolOf(w), w.Namespace.Name)
			p.VMs++
			r.tenant(p.Cluster).workers = append(r.tenant(p.Cluster).workers, w)
		case w.HostedEtcd():
			t := r.tenant(w.Namespace.Name)
			t.etcd = append(t.etcd, w)
		}
	}
	for _, w := range outlook.Pending {
		if p := r.pools[poolOf(w)]; p != nil {
			p.Pending++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.tenants)) {
		t := r.tenants[name]
		slices.SortFunc(t.pools, func(x, y *pool) int {
			return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
		})
		s.tenants = append(s.tenants, t)
	}
}

// addUndeclared knows pools by their VMs' labels. Clusters whose control planes run elsewhere may share a namespace.
func (r roll) addUndeclared(next map[types.NamespacedName]*cluster.Workload) {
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
