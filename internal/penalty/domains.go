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

	topology    *cluster.Topology
	needs       []fit.Needs
	confinement fit.Confinement
	// openNodes is by domain, and isOpen by node. With them, to close a node takes no look at the others.
	openNodes []int32
	isOpen    []bool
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
	if known := m.domainsOf[term.Index]; known != nil {
		return known
	}
	needs, spelled := m.distinctNeeds(term)
	confinement := m.confinement(term)
	key := domainsKey{term.Topology, spelled, labels.Set(confinement).String()}
	d := m.domains[key]
	if d == nil {
		d = &Domains{
			topology: term.Topology, needs: needs, confinement: confinement,
			access: make([]access, len(term.Topology.Names)), openNodes: make([]int32, len(term.Topology.Names)), isOpen: make([]bool, len(m.ledger.Nodes)),
		}
		for _, n := range m.ledger.Nodes {
			d.look(m.fit, n)
		}
	}
	m.domains[key], m.domainsOf[term.Index] = d, d
	return d
}

// look brings the node's domain up to date. What can be reached never changes, only whether it is open.
func (d *Domains) look(f *fit.Checker, n *cluster.Node) {
	domain := d.topology.Of(n)
	if domain == cluster.NoDomain {
		return
	}
	now := d.accessTo(f, n)
	if d.isOpen[n.Index] {
		d.openNodes[domain]--
	}
	if d.isOpen[n.Index] = now == open; now == open {
		d.openNodes[domain]++
	}
	if d.access[domain] == open {
		d.access[domain], d.Open = closed, d.Open-1
	}
	if d.access[domain] = max(d.access[domain], now); d.openNodes[domain] > 0 {
		d.access[domain], d.Open = open, d.Open+1
	}
}

func (d *Domains) accessTo(f *fit.Checker, n *cluster.Node) (best access) {
	for _, need := range d.needs {
		switch {
		case !need.Fence.Allows(n):
		case f.Open(need.Requirements, n) && d.confinement.Admits(n):
			return open
		case !f.Objections(need.Requirements, n).Any(fit.WrongLabels | fit.WrongVolumes | fit.UnlikeCPU):
			best = closed
		}
	}
	return best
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
// It is asked once for the plan, because a placement must have one price from first to last.
func (m *Model) confinement(term *cluster.Term) fit.Confinement {
	if !m.confined {
		return nil
	}
	var shared fit.Confinement
	for _, w := range term.DeclaredBy {
		if w.Terminating {
			continue
		}
		own := m.fit.Services().Confinement(w)
		if shared == nil {
			shared = own
		}
		if maps.DeleteFunc(shared, func(label, value string) bool { return own[label] != value }); len(shared) == 0 {
			break
		}
	}
	return shared
}
