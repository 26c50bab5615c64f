package goal

import (
	"encoding/binary"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
)

// access is what a domain is to a term's holders.
type access uint8

const (
	// unreachable domains do not count at all.
	unreachable access = iota
	// closed domains are cordoned, tainted, held or being emptied: they may shed workloads, but are not to be filled.
	closed
	open
)

type reach struct {
	access []access
	open   int
}

func (r *reach) of(domain cluster.Domain) access {
	if domain == cluster.NoDomain {
		return unreachable
	}
	return r.access[domain]
}

// reachKey is all that a reach follows from. Terms that agree in it share one.
type reachKey struct {
	topology           *cluster.Topology
	needs, confinement string
}

// reach returns the domains of a term, each with the best access that one of its holders has.
func (s *State) reach(term *cluster.Term) *reach {
	needs := make([]int, 0, 8)
	for _, w := range term.DeclaredBy {
		if !slices.Contains(needs, w.Requirements.Index) {
			needs = append(needs, w.Requirements.Index)
		}
	}
	slices.Sort(needs)
	var spelled []byte
	for _, i := range needs {
		spelled = binary.AppendUvarint(spelled, uint64(i))
	}
	confinement := s.confinement(term)
	key := reachKey{term.Topology, string(spelled), labels.Set(confinement).String()}
	if known := s.reaches[key]; known != nil {
		return known
	}
	r := &reach{access: make([]access, len(term.Topology.Names))}
	for _, n := range s.Ledger.Nodes {
		domain := term.Topology.Of(n)
		for _, i := range needs {
			if domain == cluster.NoDomain || r.access[domain] == open {
				break
			}
			if s.Fit.Open(s.Ledger.Requirements[i], n) && confinement.Admits(n) {
				r.access[domain] = open
				r.open++
			} else if !s.Fit.Objections(s.Ledger.Requirements[i], n).Any(fit.WrongLabels | fit.WrongVolumes | fit.UnlikeCPU) {
				r.access[domain] = closed
			}
		}
	}
	s.reaches[key] = r
	return r
}
