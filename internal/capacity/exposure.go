package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// HostedCluster is how exposed one hosted cluster is, and how far it can grow.
type HostedCluster struct {
	Name string `json:"name"`
	// WorstHost and WorstZone are absent if nothing of it runs on a host, or in a zone.
	WorstHost *Exposure `json:"worstHost,omitempty"`
	WorstZone *Exposure `json:"worstZone,omitempty"`
	// Autoscaler is absent unless one of its pools is known to scale.
	Autoscaler *Autoscaler `json:"autoscaler,omitempty"`
}

// Exposure is what a hosted cluster has on one host, or in one zone.
type Exposure struct {
	Cluster string `json:"hostedCluster"`
	Place   string `json:"place"`
	Workers Share  `json:"workers"`
	Etcd    Share  `json:"etcd"`
	// Down is set if it would lose its last worker, or etcd's quorum.
	Down bool `json:"down"`
}

// Share is a part of a set.
type Share struct {
	Lost int `json:"lost"`
	Of   int `json:"of"`
}

// Fraction is 0 of an empty set.
func (s Share) Fraction() float64 { return float64(s.Lost) / float64(max(1, s.Of)) }

// Loss is what the failure of one host, or zone, would cost.
type Loss struct {
	Name string `json:"name"`
	VMs  int    `json:"vms"`
	// Stranded are the VMs that could restart nowhere else, by requests.
	Stranded []StrandedVM `json:"stranded"`
	// Clusters holds those that it hits, the hardest first.
	Clusters []Exposure `json:"hostedClusters"`
}

// StrandedVM is a VM and why no host would take it.
type StrandedVM struct {
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Reason    move.Reason `json:"reason"`
	Detail    string      `json:"detail"`
	// Pinned is set if no room would help, since it can run only there.
	Pinned bool `json:"pinned,omitempty"`
}

// A locator names the place that a node fails with. It is empty if there is none.
type locator func(*cluster.Node) string

func byHost(n *cluster.Node) string { return n.Name }

func byLabel(key string) locator {
	return func(n *cluster.Node) string { return n.Object.Labels[key] }
}

// exposures returns the places that hold some of the hosted cluster, the worst first.
func (t *hostedCluster) exposures(placeOf locator) []Exposure {
	places := map[string]*Exposure{}
	at := func(w *cluster.Workload) *Exposure {
		place := placeOf(w.Node)
		if places[place] == nil {
			places[place] = &Exposure{Cluster: t.name, Place: place, Workers: Share{Of: len(t.workers)}, Etcd: Share{Of: len(t.etcd)}}
		}
		return places[place]
	}
	// What is down already does not survive.
	working, voting := headcount{}, headcount{}
	for _, w := range t.workers {
		at(w).Workers.Lost++
		working.add(at(w), w.Node.Ready)
	}
	for _, w := range t.etcd {
		at(w).Etcd.Lost++
		voting.add(at(w), w.Node.Ready && w.Ready)
	}
	delete(places, "")
	var found []Exposure
	for _, e := range places {
		e.Down = working.fallsBelow(1, e) || voting.fallsBelow(len(t.etcd)/2+1, e)
		found = append(found, *e)
	}
	slices.SortFunc(found, worstFirst)
	return found
}

// headcount counts the members that are up in each place, and under nil in all.
type headcount map[*Exposure]int

func (h headcount) add(place *Exposure, up bool) {
	if up {
		h[place]++
		h[nil]++
	}
}

func (h headcount) fallsBelow(needed int, lost *Exposure) bool {
	return h[lost] > 0 && h[nil]-h[lost] < needed
}

func (e Exposure) severity() float64 {
	share := max(e.Workers.Fraction(), e.Etcd.Fraction())
	if e.Down {
		return 1 + share
	}
	return share
}

func worstFirst(x, y Exposure) int {
	return cmp.Or(cmp.Compare(y.severity(), x.severity()), cmp.Compare(y.Workers.Lost+y.Etcd.Lost, x.Workers.Lost+x.Etcd.Lost),
		cmp.Compare(x.Place, y.Place), cmp.Compare(x.Cluster, y.Cluster))
}

func (t *hostedCluster) summary() HostedCluster {
	worst := func(placeOf locator) *Exposure {
		if all := t.exposures(placeOf); len(all) > 0 {
			return new(all[0])
		}
		return nil
	}
	return HostedCluster{Name: t.name, WorstHost: worst(byHost), WorstZone: worst(byLabel(corev1.LabelTopologyZone)), Autoscaler: t.autoscaler}
}

func (s *survey) addLosses(sim *search.Simulation) {
	s.Hosts, s.Zones = s.losses(sim, ""), s.losses(sim, corev1.LabelTopologyZone)
	if s.TopologyKey == "" {
		return
	}
	if s.Domains = s.losses(sim, s.TopologyKey); len(s.Domains) == 0 {
		s.warnf("no node has the label %s", s.TopologyKey)
	}
}

// losses goes by the values of a node label, or without one by host.
func (s *survey) losses(sim *search.Simulation, key string) []Loss {
	placeOf := byHost
	if key != "" {
		placeOf = byLabel(key)
	}
	nodes, hit, vms := map[string][]*cluster.Node{}, map[string][]Exposure{}, map[string]int{}
	for _, n := range s.now.Nodes {
		nodes[placeOf(n)] = append(nodes[placeOf(n)], n)
	}
	delete(nodes, "")
	for _, t := range s.hostedClusters {
		for _, e := range t.exposures(placeOf) {
			hit[e.Place] = append(hit[e.Place], e)
		}
	}
	for _, w := range s.now.Workloads {
		if w.VM != nil && !w.Terminating {
			vms[placeOf(w.Node)]++
		}
	}
	var failures []failover.Failure
	for _, place := range slices.Sorted(maps.Keys(nodes)) {
		failures = append(failures, failover.Failure{{Name: place, Nodes: nodes[place]}})
	}
	losses := []Loss{}
	for _, o := range failover.New(sim.Ledger, sim.Fit, 1, key).Outcomes(sim.Ledger, failures) {
		place := o.Failure.String()
		loss := Loss{Name: place, VMs: vms[place], Stranded: []StrandedVM{}, Clusters: append([]Exposure{}, hit[place]...)}
		for _, x := range o.Stranded {
			loss.Stranded = append(loss.Stranded, StrandedVM{x.VM.Namespace.Name, x.VM.Name, x.Why.Reason, x.Why.Detail(), x.Pinned})
		}
		slices.SortFunc(loss.Clusters, worstFirst)
		losses = append(losses, loss)
	}
	slices.SortStableFunc(losses, func(x, y Loss) int {
		return cmp.Or(cmp.Compare(y.Down(), x.Down()), cmp.Compare(len(y.Stranded), len(x.Stranded)), cmp.Compare(y.severity(), x.severity()))
	})
	return losses
}

// Pinned counts the stranded VMs that no room would help.
func (l Loss) Pinned() (vms int) {
	for _, vm := range l.Stranded {
		if vm.Pinned {
			vms++
		}
	}
	return vms
}

// Down counts the hosted clusters that the loss would take down.
func (l Loss) Down() int {
	if i := slices.IndexFunc(l.Clusters, func(e Exposure) bool { return !e.Down }); i >= 0 {
		return i
	}
	return len(l.Clusters)
}

func (l Loss) severity() float64 {
	if len(l.Clusters) == 0 {
		return 0
	}
	return l.Clusters[0].severity()
}
