package sandbox

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

const (
	allHosts   = 20
	hotHosts   = 4
	vmsPerHost = 10
	// maxVMUse is the cores of the smallest VM, so that any VM can have any use.
	maxVMUse = 8
)

// Hosts returns n default hosts, named host-01, host-02 and so on, each with a little load of
// its own.
func Hosts(n int) []Host {
	hosts := make([]Host, n)
	for i := range hosts {
		hosts[i] = Host{Name: fmt.Sprintf("host-%02d", i+1), Background: Use{CPU: 0.5, Memory: 4 * GiB}}
	}
	return hosts
}

// PiledPools is six hosts, with the node pools of the hosted clusters blue, green and red
// piled on the first two. Each pool has three VMs on both, so spreading takes 12 migrations.
func PiledPools() Cluster {
	hosts := Hosts(6)
	return Cluster{Hosts: hosts, VMs: piledPools(hosts[0].Name, hosts[1].Name)}
}

func piledPools(a, b string) []VM {
	var vms []VM
	for _, cluster := range []string{"blue", "green", "red"} {
		pool := NodePool{Cluster: cluster, Hosts: []string{a, a, a, b, b, b}, Each: VM{Use: Use{CPU: 0.4, DirtyRate: 8 * MiB}}}
		vms = append(vms, pool.VMs()...)
	}
	return vms
}

// HotHosts is 20 hosts: the first four at 75-90% CPU, and the rest at 25-40%. Each has ten VMs
// in the namespace vms, whose use is unrelated to their size.
func HotHosts(seed uint64) Cluster {
	c := Cluster{Hosts: Hosts(allHosts)}
	c.fill(seed)
	return c
}

// Mixed has the hosts, loads and number of plain VMs of HotHosts, and besides:
//   - the pools of PiledPools, on the hot host-01 and the cool host-05;
//   - in the namespace apps, the Deployments web and api, which may lose one pod at a time,
//     and database, which may lose none, all with a pod on a hot host;
//   - on each hot host, two of the plain VMs cannot move: the first is not migratable, and the
//     second selects its host.
func Mixed(seed uint64) Cluster {
	c := Cluster{Hosts: Hosts(allHosts), VMs: piledPools("host-01", "host-05"), Deployments: []Deployment{
		{Namespace: "apps", Name: "web", Hosts: []string{"host-02", "host-03", "host-06"}, Use: Use{CPU: 1}, Budget: MaxUnavailable(1)},
		{Namespace: "apps", Name: "api", Hosts: []string{"host-04", "host-07", "host-08"}, Use: Use{CPU: 1.5}, Budget: MaxUnavailable(1)},
		{Namespace: "apps", Name: "database", Hosts: []string{"host-03"}, Use: Use{CPU: 2}, Budget: MinAvailable(1)},
	}}
	first := len(c.VMs)
	c.fill(seed)
	for host := range hotHosts {
		vms := c.VMs[first+host*vmsPerHost:]
		vms[0].NotMigratable = true
		vms[1].Mutate = func(vmi *virtv1.VirtualMachineInstance) {
			vmi.Spec.NodeSelector = map[string]string{corev1.LabelHostname: vmi.Status.NodeName}
		}
	}
	return c
}

// fill gives each host the VMs that bring it to a load drawn from its range.
func (c *Cluster) fill(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i, host := range c.Hosts {
		load := 0.25 + 0.15*random.Float64()
		if i < hotHosts {
			load += 0.5
		}
		for j, use := range divide(random, load*defaultCores-c.coresUsedOn(host)) {
			c.VMs = append(c.VMs, VM{
				Namespace: "vms", Name: fmt.Sprintf("vm-%03d", i*vmsPerHost+j+1), Host: host.Name,
				Cores: maxVMUse + 4*random.Uint32N(3), Memory: 4 * GiB << random.IntN(3),
				Use:      Use{CPU: use, DirtyRate: (1 + random.Int64N(20)) * MiB},
				Eviction: virtv1.EvictionStrategyLiveMigrate,
			})
		}
	}
}

func (c *Cluster) coresUsedOn(host Host) float64 {
	used := host.Background.CPU
	for _, vm := range c.VMs {
		if vm.Host == host.Name {
			used += vm.Use.CPU
		}
	}
	for _, d := range c.Deployments {
		for _, name := range d.Hosts {
			if name == host.Name {
				used += d.Use.CPU
			}
		}
	}
	return used
}

// divide shares cores among a host's VMs as real fleets do: many are quiet, and a few busy.
func divide(random *rand.Rand, cores float64) []float64 {
	for {
		shares, sum := make([]float64, vmsPerHost), 0.0
		for i := range shares {
			u := random.Float64()
			shares[i] = 0.05 + u*u
			sum += shares[i]
		}
		for i := range shares {
			shares[i] *= cores / sum
		}
		if slices.Max(shares) <= maxVMUse {
			return shares
		}
	}
}
