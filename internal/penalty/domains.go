package penalty

import (
	"encoding/binary"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
)

// access is what a domain is to the workloads that declare a term.
type access uint8

const (
	// unreachable domains do not count at all.
	unreachable access = iota
	// closed domains are cordoned, tainted, held or being emptied: they may shed workloads, but are not to be filled.
	closed
	open
)

// Domains are the eligible domains of a term. Terms that have the same share one value.
type Domains struct {
	// Open counts those that may be filled.
	Open   int
	access []access
}

func (d *Domains) of(domain cluster.Domain) access {
	if domain == cluster.NoDomain {
		return unreachable
	}
	return d.access[domain]
}

// emptiest returns the open domain with the fewest members, or NoDomain.
func (d *Domains) emptiest(counts map[cluster.Domain]ledger.Count) cluster.Domain {
	emptiest := cluster.NoDomain
	for domain := range cluster.Domain(len(d.access)) {
		if d.of(domain) == open && (emptiest == cluster.NoDomain || counts[domain].Members < counts[emptiest].Members) {
			if emptiest = domain; counts[domain].Members == 0 {
				break
			}
		}
	}
	return emptiest
}

// domainsKey is all that eligible domains follow from.
type domainsKey struct {
	topology                  *cluster.Topology
	requirements, confinement string
}

// Domains returns those of a term, each with the best access that one of the workloads that declare it has.
func (m *Model) Domains(term *cluster.Term) *Domains {
	needs, spelled := m.distinctNeeds(term)
	confinement := m.confinement(term)
	key := domainsKey{term.Topology, spelled, labels.Set(confinement).String()}
	if known := m.domains[key]; known != nil {
		return known
	}
	d := &Domains{access: make([]access, len(term.Topology.Names))}
	for _, n := range m.ledger.Nodes {
		domain := term.Topology.Of(n)
		for _, need := range needs {
			if domain == cluster.NoDomain || d.access[domain] == open {
				break
			}
			if !need.Fence.Allows(n) {
				continue
			}
			if required := need.Requirements; m.fit.Open(required, n) && confinement.Admits(n) {
				d.access[domain] = open
				d.Open++
			} else if !m.fit.Objections(required, n).Any(fit.WrongLabels | fit.WrongVolumes | fit.UnlikeCPU) {
				d.access[domain] = closed
			}
		}
	}
	m.domains[key] = d
	return d
}

// distinctNeeds returns those of the workloads that declare a term, and a key that stands for them.
func (m *Model) distinctNeeds(term *cluster.Term) (needs []fit.Needs, key string) {
	for _, w := range term.DeclaredBy {
		if need := m.fit.Needs(w); !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	numbers := make([]uint64, 0, 8)
	for _, need := range needs {
		number := uint64(need.Index)
		if need.Fence != nil {
			number |= uint64(need.Fence.Index) << 32
		}
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	var spelled []byte
	for _, number := range numbers {
		spelled = binary.AppendUvarint(spelled, number)
	}
	return needs, string(spelled)
}

// confinement returns the label values to which serviceAffinity keeps all that declare a term.
// It is fixed for the plan, because a placement must have one price from first to last.
func (m *Model) confinement(term *cluster.Term) fit.Confinement {
	if !m.confined {
		return nil
	}
	shared, known := m.confinements[term]
	if known {
		return shared
	}
	for _, w := range term.DeclaredBy {
		if w.Terminating {
			continue
		}
		own := m.fit.Confinement(w)
		if shared == nil {
			shared = own
		}
		if maps.DeleteFunc(shared, func(label, value string) bool { return own[label] != value }); len(shared) == 0 {
			break
		}
	}
	m.confinements[term] = shared
	return shared
}
