package sandbox

import (
	"fmt"
	"math"
	"math/rand/v2"

	virtv1 "kubevirt.io/api/core/v1"
)

const (
	podsPerHost = 20
	replicas    = 5 // of a Deployment, and the VMs of a node pool
	namespaces  = 100
)

// Large is n hosts, each with ten VMs and twenty other pods. Every tenth host is at 75-90% CPU,
// and the rest at 25-40%. One VM on each host belongs to a node pool, which is spread.
func Large(seed uint64, n int) Cluster { return large(seed, n, 1) }

// Dense is Large with hosts of twice the size, which run twice as much.
func Dense(seed uint64, n int) Cluster { return large(seed, n, 2) }

func large(seed uint64, n, size int) Cluster {
	const podCores = 0.05
	random := rand.New(rand.NewPCG(seed, 0))
	c := Cluster{Hosts: Hosts(n)}
	for i, host := range c.Hosts {
		c.Hosts[i].Zone = fmt.Sprintf("zone-%d", i%3)
		c.Hosts[i].Cores, c.Hosts[i].Memory = int64(size)*defaultCores, int64(size)*defaultMemory
		load := 0.25 + 0.15*random.Float64()
		if i%10 == 0 {
			load += 0.5
		}
		var uses []float64
		for range size {
			uses = append(uses, divide(random, load*defaultCores-host.Background.CPU/float64(size)-podsPerHost*podCores)...)
		}
		for j, use := range uses {
			vm := VM{
				Namespace: fmt.Sprintf("vms-%d", random.IntN(namespaces)), Host: host.Name,
				Cores: max(2, uint32(math.Ceil(use))), Memory: 4 * GiB << random.IntN(3),
				Use:      Use{CPU: use, DirtyRate: (1 + random.Int64N(20)) * MiB},
				Eviction: virtv1.EvictionStrategyLiveMigrate,
			}
			if j == 0 {
				vm = NodePool{Cluster: fmt.Sprintf("tenant-%d", i/replicas), Hosts: []string{host.Name}, Each: vm}.VMs()[0]
			}
			vm.Name = fmt.Sprintf("vm-%05d", len(c.VMs)+1)
			c.VMs = append(c.VMs, vm)
		}
	}
	for i := range n * size * podsPerHost / replicas {
		d := Deployment{Namespace: fmt.Sprintf("apps-%d", i%namespaces), Name: fmt.Sprintf("app-%04d", i), Use: Use{CPU: podCores}}
		for j := range replicas {
			d.Hosts = append(d.Hosts, c.Hosts[(i*replicas+j)%n].Name)
		}
		c.Deployments = append(c.Deployments, d)
	}
	return c
}
