package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// likeCPU keeps a host-passthrough guest on CPUs like its own. On any other it may hang or crash.
func (c *Checker) likeCPU(needs *cluster.Needs, n *cluster.Node) move.Refusal {
	own, other := needs.Passthrough, n.CPU
	if own == nil {
		return move.Refusal{}
	}
	switch known := own.Model != "" && other.Model != ""; {
	case !known && c.policy.HostPassthrough.AllowUnknownCPU:
	case !known:
		return move.Refuse(move.CPUMismatch, "it is host-passthrough, and no label says whether %s has the CPU of its host; "+
			"if all hosts are alike, set hostPassthrough.allowUnknownCPU", n.Name)
	case own.Model != other.Model:
		return move.Refuse(move.CPUMismatch, "it is host-passthrough on %s, and %s has %s", own.Model, n.Name, other.Model)
	case !own.Like(other):
		return move.Refuse(move.CPUMismatch, "it is host-passthrough, and the CPU of %s differs from its host's in %s", n.Name, featureApart{own, other})
	}
	return move.Refusal{}
}

// featureApart is put into words only if a refusal is shown.
type featureApart struct{ a, b *cluster.HostCPU }

func (f featureApart) String() string {
	if feature := f.a.Difference(f.b); feature != "" {
		return "the feature " + feature
	}
	return "its vendor or the features that it requires"
}

// unpinnedPassthrough rests no guest on a prediction: wherever the scheduler could put it has to do.
func unpinnedPassthrough(p *Probe) test {
	needs := p.workload.Needs
	if needs.Passthrough == nil || needs.Pinned {
		return nil
	}
	for _, n := range p.ledger.Nodes {
		if o := p.Objections(needs, n); n != p.home && p.Fate(n) != Drained && o&^Avoided == UnlikeCPU {
			refusal := move.Refuse(move.CPUMismatch, "its migration cannot be pinned: %s", p.likeCPU(needs, n).Detail())
			return func(*cluster.Node) move.Refusal { return refusal }
		}
	}
	return nil
}
