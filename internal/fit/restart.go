package fit

import (
	"strings"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Restart returns a function that says whether the VM could be started afresh on a node, once its own is lost.
func (c *Checker) Restart(w *cluster.Workload) func(*cluster.Node) move.Refusal {
	p := &Probe{checker: c, ledger: c.ledger, workload: w, from: c.ledger.AssumedNode(w), restarts: true}
	tests := append(p.prepare([]rule{workloadRules}), p.prepare(schedulerRules)...)
	return func(n *cluster.Node) move.Refusal {
		onlyItsPast := c.Objections(w.Requirements, n)&^(Avoided|UnlikeCPU) == WrongLabels && c.boots(w, n)
		if refusal := c.Suits(w.Requirements, n); refusal.Refused() && !onlyItsPast {
			return refusal
		}
		return firstRefusal(tests, n)
	}
}

// boots leaves out what a running guest has taken from its host's CPU.
func (c *Checker) boots(w *cluster.Workload, n *cluster.Node) bool {
	cpu := w.VM.Instance.Spec.Domain.CPU
	for key, value := range w.Requirements.Selector {
		inherited := strings.HasPrefix(key, virtv1.SupportedHostModelMigrationCPU) || strings.HasPrefix(key, virtv1.CPUModelVendorLabel) ||
			(strings.HasPrefix(key, virtv1.CPUFeatureLabel) && (cpu == nil || len(cpu.Features) == 0))
		if !inherited && n.Object.Labels[key] != value {
			return false
		}
	}
	return c.matcher(w.Requirements).forbiddenLabel(n.Object) == "" && c.MeetsOwnSelector(w, n)
}
