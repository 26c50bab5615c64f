package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// likeCPU keeps a guest on CPUs that can run it where KubeVirt does not. On any other it may hang or crash.
func (c *Checker) likeCPU(required *cluster.Requirements, n *cluster.Node) move.Refusal {
	if key := lackedLabel(required.CPULabels, n); key != "" {
		return move.Refuse(move.CPUMismatch, "%s lacks the label %s=%s", n.Name, key, required.CPULabels[key])
	}
	own, other := required.Passthrough, n.CPU
	if own == nil {
		return move.Refusal{}
	}
	switch known := own.Model != "" && other.Model != ""; {
	case !known && own.ListsFeatures() && other.ListsFeatures() && own.Difference(other) != "":
		return differingCPU(own, n)
	case !known && c.policy.HostPassthrough.AllowUnknownCPU:
	case !known:
		return move.Refuse(move.CPUMismatch, "it is host-passthrough, and no label says whether %s has the CPU of its host; "+
			"if all hosts are alike, set hostPassthrough.allowUnknownCPU", n.Name)
	case own.Model != other.Model:
		return move.Refuse(move.CPUMismatch, "it is host-passthrough on %s, and %s has %s", own.Model, n.Name, other.Model)
	case !own.Like(other):
		return differingCPU(own, n)
	}
	return move.Refusal{}
}

func differingCPU(own *cluster.HostCPU, n *cluster.Node) move.Refusal {
	return move.Refuse(move.CPUMismatch, "it is host-passthrough, and the CPU of %s differs from its host's in %s", n.Name, featureApart{own, n.CPU})
}

// featureApart is put into words only if a refusal is shown.
type featureApart struct{ a, b *cluster.HostCPU }

func (f featureApart) String() string {
	if feature := f.a.Difference(f.b); feature != "" {
		return "the feature " + feature
	}
	return "its vendor or the features that it requires"
}

// unpinnedCPU rests no guest on a prediction: wherever the scheduler could put it has to do.
func unpinnedCPU(p *Probe) test {
	if p.workload.Requirements.Pinned {
		return nil
	}
	if risk := p.UnlikeLanding(); risk.Refused() {
		refusal := move.Refuse(move.CPUMismatch, "its migration cannot be pinned: %s", risk.Detail())
		return func(*cluster.Node) move.Refusal { return refusal }
	}
	return nil
}

// UnlikeLanding refuses if a migration without a pin could take the guest to a CPU that cannot run it.
func (p *Probe) UnlikeLanding() move.Refusal {
	required := p.workload.Requirements
	if required.Passthrough == nil && len(required.CPULabels) == 0 {
		return move.Refusal{}
	}
	for _, n := range p.ledger.Nodes {
		if o := p.checker.Objections(required, n); n != p.from && p.checker.Emptying(n) != Drained && o&^Avoided == UnlikeCPU {
			return p.checker.likeCPU(required, n)
		}
	}
	return move.Refusal{}
}
