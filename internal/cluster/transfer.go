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

func (b *builder) transfer(vmi *object.VMI) Transfer {
	config := b.KubeVirt.config.MigrationConfiguration
	policy := b.migrationPolicy(vmi)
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

// migrationPolicy picks as KubeVirt does: most labels, then most VMI labels, then first name.
// Empty selectors match every VM, and absent ones none.
func (b *builder) migrationPolicy(vmi *object.VMI) (best migrationsv1.MigrationPolicySpec) {
	var bestScore []int
	for _, policy := range b.policies {
		s := policy.Spec.Selectors
		if s == nil || !hasLabels(vmi.Labels, s.VirtualMachineInstanceSelector) || !hasLabels(b.namespace(vmi.Namespace).Labels, s.NamespaceSelector) {
			continue
		}
		score := []int{len(s.VirtualMachineInstanceSelector) + len(s.NamespaceSelector), len(s.VirtualMachineInstanceSelector)}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = policy.Spec, score
		}
	}
	return best
}
