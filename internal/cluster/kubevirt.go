package cluster

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// KubeVirt is the state of the cluster's KubeVirt.
type KubeVirt struct {
	Installed bool
	// Pins is set if a migration can name its destination, as from v1.6.
	Pins bool
	// PerCluster and PerNode are the limits on parallel migrations, the latter outbound.
	// PerCluster leaves out the slots that are held for VMs which have no Workload.
	PerCluster, PerNode int
	// Flights are everyone's unfinished migrations, and the evacuations that will become one.
	Flights []Flight
	// LowestPriority is that of the VM that is easiest to preempt.
	LowestPriority int32

	object *virtv1.KubeVirt
	config virtv1.KubeVirtConfiguration
}

// Transfer is how KubeVirt would migrate a VM.
type Transfer struct {
	// Bandwidth is in bytes a second. Zero is unlimited.
	Bandwidth float64
	// SecondsPerGiB is the completion time-out.
	SecondsPerGiB float64
	// Disruptive is set if the time-out leads to post-copy or a pause, not to an abort.
	Disruptive bool
}

// KubeVirt's own defaults.
const (
	defaultPerCluster    = 5
	defaultPerNode       = 2
	defaultSecondsPerGiB = 150
)

var firstVersionThatPins = version.MajorMinor(1, 6)

func (b *builder) addKubeVirt() {
	objects := b.in.Objects
	kv := KubeVirt{Installed: len(objects.KubeVirts)+len(objects.VMIs) > 0, LowestPriority: math.MaxInt32}
	var observed string
	if len(objects.KubeVirts) > 0 {
		object := sortedByName(objects.KubeVirts)[0]
		kv.object, kv.config, observed = object, object.Spec.Configuration, object.Status.ObservedKubeVirtVersion
	}
	if kv.config.MigrationConfiguration == nil {
		kv.config.MigrationConfiguration = &virtv1.MigrationConfiguration{}
	}
	kv.PerCluster = int(valueOr(kv.config.MigrationConfiguration.ParallelMigrationsPerCluster, defaultPerCluster))
	kv.PerNode = int(valueOr(kv.config.MigrationConfiguration.ParallelOutboundMigrationsPerNode, defaultPerNode))
	if v, err := version.ParseGeneric(observed); err == nil {
		kv.Pins = v.AtLeast(firstVersionThatPins)
	} else {
		// Some builds report a digest for a version.
		kv.Pins = !b.selectorWasDropped()
	}
	if !kv.Pins {
		b.warnf("KubeVirt %s cannot pin a destination, which takes v1.6: migrations go unpinned, steered by soft taints", cmp.Or(observed, "here"))
	}
	b.KubeVirt = kv
}

// selectorWasDropped reports whether the API server pruned the selector from our latest migration.
func (b *builder) selectorWasDropped() bool {
	for _, r := range slices.Backward(b.Past) {
		if r.Action != move.Migrate {
			continue
		}
		for _, m := range b.in.Objects.Migrations {
			if m.Name == r.Migration && m.Namespace == r.Namespace {
				return len(m.Spec.AddedNodeSelector) == 0
			}
		}
	}
	return false
}

func (b *builder) transfer(vmi *VMI) Transfer {
	config := b.KubeVirt.config.MigrationConfiguration
	policy := b.migrationPolicy(vmi)
	bandwidth := valueOr(policy.BandwidthPerMigration, valueOr(config.BandwidthPerMigration, resource.Quantity{}))
	// At each level, disruption follows post-copy unless it is set itself.
	disruptive := cmp.Or(policy.AllowWorkloadDisruption, policy.AllowPostCopy, config.AllowWorkloadDisruption, config.AllowPostCopy)
	return Transfer{
		Bandwidth:     bandwidth.AsApproximateFloat64(),
		SecondsPerGiB: float64(valueOr(policy.CompletionTimeoutPerGiB, valueOr(config.CompletionTimeoutPerGiB, defaultSecondsPerGiB))),
		Disruptive:    valueOr(disruptive, false),
	}
}

// migrationPolicy picks as KubeVirt does: most labels, then most VMI labels, then first name.
func (b *builder) migrationPolicy(vmi *VMI) migrationsv1.MigrationPolicySpec {
	var best migrationsv1.MigrationPolicySpec
	bestScore := []int{0, 0}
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

func hasLabels(have, want map[string]string) bool {
	return labels.ValidatedSetSelector(want).Matches(labels.Set(have))
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
