package fit

import (
	"strings"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Bars says why a VM could never be started on a node, whatever runs there and whatever state the node is in.
func (c *Checker) Bars(w *cluster.Workload, n *cluster.Node) move.Refusal {
	switch {
	case !c.boots(w, n):
		return c.matcher(w.Requirements).labelMismatch(n)
	case c.Objections(w.Requirements, n).Any(WrongVolumes):
		return move.Refuse(move.VolumeUnreachable, "%s cannot reach the volume %s", n.Name, unreachableVolume(w.Requirements.Volumes, n.Object))
	}
	return c.Needs(w).Fence.Admit(n)
}

// boots judges the node's labels, and leaves out what a running guest has taken from its host's CPU.
func (c *Checker) boots(w *cluster.Workload, n *cluster.Node) bool {
	if matches := !c.Objections(w.Requirements, n).Any(WrongLabels); matches || w.Node == nil {
		return matches
	}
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
