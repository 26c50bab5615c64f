package cluster

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Transfer is how KubeVirt would migrate a VM.
type Transfer struct {
	// Bandwidth is in bytes a second. Zero is unlimited.
	Bandwidth float64
	// SecondsPerGiB is the completion time-out.
	SecondsPerGiB float64
	// Disruptive is set if the time-out leads to post-copy or a pause, not to an abort.
	Disruptive bool
	// AutoConverge is set if a guest that changes its memory too fast is slowed down.
	AutoConverge bool
}

const defaultSecondsPerGiB = 150

// migrationPolicies lays the MigrationPolicy objects over KubeVirt's own configuration.
type migrationPolicies struct {
	kubeVirt   *KubeVirt
	namespaces *namespaceIndex
	// sorted is by name, which breaks ties.
	sorted []*migrationsv1.MigrationPolicy
}

func (p *migrationPolicies) transfer(vmi *object.VMI) Transfer {
	config := p.kubeVirt.config.MigrationConfiguration
	policy := p.match(vmi)
	bandwidth := valueOr(policy.BandwidthPerMigration, valueOr(config.BandwidthPerMigration, resource.Quantity{}))
	// At each level, disruption follows post-copy unless it is set itself.
	disruptive := cmp.Or(policy.AllowWorkloadDisruption, policy.AllowPostCopy, config.AllowWorkloadDisruption, config.AllowPostCopy)
	return Transfer{
		Bandwidth:     bandwidth.AsApproximateFloat64(),
		SecondsPerGiB: float64(valueOr(policy.CompletionTimeoutPerGiB, valueOr(config.CompletionTimeoutPerGiB, defaultSecondsPerGiB))),
		Disruptive:    valueOr(disruptive, false),
		AutoConverge:  valueOr(cmp.Or(policy.AllowAutoConverge, config.AllowAutoConverge), false),
	}
}

// match picks as KubeVirt does: most labels, then most VMI labels, then first name.
// Empty selectors match every VM, and absent ones none.
func (p *migrationPolicies) match(vmi *object.VMI) (best migrationsv1.MigrationPolicySpec) {
	var bestScore []int
	for _, policy := range p.sorted {
		s := policy.Spec.Selectors
		if s == nil || !hasLabels(vmi.Labels, s.VirtualMachineInstanceSelector) || !hasLabels(p.namespaces.get(vmi.Namespace).Labels, s.NamespaceSelector) {
			continue
		}
		score := []int{len(s.VirtualMachineInstanceSelector) + len(s.NamespaceSelector), len(s.VirtualMachineInstanceSelector)}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = policy.Spec, score
		}
	}
	return best
}
