// Package capacity says what a cluster could lose, take and give up. It asks the same
// fit as the planner, and like it has no I/O and no clock.
package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Report answers for one moment of a cluster. Its lists are never null in JSON.
type Report struct {
	Created time.Time `json:"created"`
	// Hosts and Zones hold what each one's failure would cost, the worst first.
	Hosts    []Loss          `json:"hosts"`
	Zones    []Loss          `json:"zones"`
	Clusters []HostedCluster `json:"hostedClusters"`
	Pools    []Pool          `json:"pools"`
	// Growth is in the order of choice. Unmet is what would be left after all of it.
	Growth []Growth `json:"growth"`
	Unmet  []Unmet  `json:"unmet"`
	// Spare names the hosts that could all go.
	Spare    []string `json:"spareHosts"`
	Warnings []string `json:"warnings"`
}

// survey is one report in the making.
type survey struct {
	*Report
	// cache serves the builds of what-if clusters.
	cache          cluster.Cache
	now            *usage.Cluster
	policy         policy.Policy
	hostedClusters []*hostedCluster
}

// Glance returns the hosted clusters and pools alone. Its work is bounded, so a controller can afford it.
func Glance(now *usage.Cluster, p policy.Policy) *Report { return begin(now, p).Report }

// Assess returns the whole report.
func Assess(now *usage.Cluster, p policy.Policy) *Report {
	s := begin(now, p)
	sim := search.New(s.now, p)
	s.addLosses(sim)
	s.addGrowth(sim)
	s.Spare = append(s.Spare, plan.Spare(s.now, p)...)
	return s.Report
}

func begin(now *usage.Cluster, p policy.Policy) *survey {
	s := &survey{now: now, policy: p, Report: &Report{
		Created: now.Now, Hosts: []Loss{}, Zones: []Loss{}, Clusters: []HostedCluster{}, Pools: []Pool{},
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
		s.Clusters = append(s.Clusters, t.summary(s.now))
	}
	return s
}

func (s *survey) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}
