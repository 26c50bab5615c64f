// Package capacity says what a cluster could lose, take and give up. It asks the same
// fit as the planner, and like it has no I/O and no clock.
package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Report answers for one moment of a cluster. Its lists are never null in JSON.
type Report struct {
	Created time.Time `json:"created"`
	// Hosts and Zones hold what each one's failure would cost, the worst first.
	Hosts []Loss `json:"hosts"`
	Zones []Loss `json:"zones"`
	// Domains does so for the values of TopologyKey, such as racks. It is empty without that.
	TopologyKey string `json:"topologyKey,omitempty"`
	Domains     []Loss `json:"domains"`
	// Failover is absent unless the policy asks for it.
	Failover *Failover       `json:"failover,omitempty"`
	Clusters []HostedCluster `json:"hostedClusters"`
	Pools    []Pool          `json:"pools"`
	Sizes    []Size          `json:"sizes"`
	// Admissions are the Pending VMs for which moves can make room, so that they need no new host.
	Admissions []move.Room `json:"admissions"`
	// Growth is in the order of choice. Unmet is what would be left after all of it.
	Growth []Growth `json:"growth"`
	Unmet  []Unmet  `json:"unmet"`
	// Spare names the hosts that could all go. It is empty while any should be added.
	Spare    []string `json:"spareHosts"`
	Warnings []string `json:"warnings"`
}

// Failover is how far the policy's holds now, and how many migrations the planner has to restore it.
type Failover struct {
	Count       int    `json:"count"`
	TopologyKey string `json:"topologyKey,omitempty"`
	plan.Failover
	Moves int `json:"moves"`
	// Restorable is set if it has room after those.
	Restorable bool `json:"restorable"`
}

// survey is one report in the making.
type survey struct {
	*Report
	// cache serves the builds of what-if clusters.
	cache          cluster.Cache
	now            *usage.Cluster
	policy         policy.Policy
	hostedClusters []*hostedCluster
	// rearranged comes before any new host.
	rearranged plan.Rearrangement
}

// Glance returns the hosted clusters and pools alone. Its work is bounded, so a controller can afford it.
func Glance(now *usage.Cluster, p policy.Policy) *Report { return begin(now, p).Report }

// Assess returns the whole report. The topology key may be empty, and is then that of the policy's failover.
func Assess(now *usage.Cluster, p policy.Policy, topologyKey string) *Report {
	s := begin(now, p)
	if s.TopologyKey = topologyKey; topologyKey == "" && p.Failover.On() {
		s.TopologyKey = p.Failover.TopologyKey
	}
	sim := search.New(s.now, p)
	s.addLosses(sim)
	s.addSizes(sim)
	s.addRearrangement(sim)
	if s.addGrowth(sim); len(s.Growth) == 0 {
		spare, warnings := plan.Spare(s.now, p)
		s.Spare, s.Warnings = append(s.Spare, spare...), append(s.Warnings, warnings...)
	}
	return s.Report
}

func (s *survey) addRearrangement(sim *search.Simulation) {
	if s.policy.Failover.On() {
		s.Failover = &Failover{Count: s.policy.Failover.Count, TopologyKey: s.policy.Failover.TopologyKey, Failover: *plan.FailoverOf(sim)}
	}
	s.rearranged = plan.Rearrange(s.now, s.policy)
	for _, m := range s.rearranged.Moves {
		if m.Room == (move.Room{}) {
			s.Failover.Moves++
		} else if !slices.Contains(s.Admissions, m.Room) {
			s.Admissions = append(s.Admissions, m.Room)
		}
	}
	if len(s.Admissions) > 0 && s.policy.Goals.Pending == nil {
		s.warnf("the policy has no goals.pending, so nothing makes the moves that would give Pending VMs room")
	}
	if s.rearranged.CutShort {
		s.warnf("the search for moves that make room was cut short, so fewer new hosts may do")
	}
}

func begin(now *usage.Cluster, p policy.Policy) *survey {
	s := &survey{now: now, policy: p, Report: &Report{
		Created: now.Now, Hosts: []Loss{}, Zones: []Loss{}, Domains: []Loss{}, Sizes: []Size{}, Admissions: []move.Room{}, Clusters: []HostedCluster{}, Pools: []Pool{},
		Growth: []Growth{}, Unmet: []Unmet{}, Spare: []string{}, Warnings: []string{},
	}}
	s.Warnings = append(append(s.Warnings, p.Warnings...), s.now.Warnings...)
	if !s.now.Measured() {
		s.warnf("there is no load source, so requests stand in for use under the ceilings")
	}
	future := newWhatIf(now, &s.cache)
	s.findHostedClusters(future)
	s.addHeadroom(future)
	for _, t := range s.hostedClusters {
		s.Clusters = append(s.Clusters, t.summary())
	}
	return s
}

func (s *survey) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}
