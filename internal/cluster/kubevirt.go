package cluster

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// KubeVirt is the state of the cluster's KubeVirt.
type KubeVirt struct {
	Installed bool
	// Pins is set if a migration can name its destination, as from v1.6.
	Pins bool
	// PerCluster and PerNode are the limits on parallel migrations, the latter outbound.
	// PerCluster leaves out the slots that are held for VMs which have no Workload.
	PerCluster, PerNode int
	// DrainTaint is the key of the taint that has KubeVirt evacuate a node.
	DrainTaint string
	// InFlight are everyone's unfinished migrations, and the evacuations that will become one.
	InFlight []Migration
	// LowestPriority is that of the VM that is easiest to preempt.
	LowestPriority int32

	object *virtv1.KubeVirt
	config virtv1.KubeVirtConfiguration
	// version is nil where the build reports a digest.
	version *version.Version
	// limitsCPUIn selects the namespaces whose launchers get a CPU limit without a quota.
	limitsCPUIn labels.Selector
}

// KubeVirt's own defaults.
const (
	defaultPerCluster = 5
	defaultPerNode    = 2
)

// The versions of KubeVirt from which something holds.
var (
	selectsMachineType = version.MajorMinor(1, 5)
	pins               = version.MajorMinor(1, 6)
	selectsVendorFrom  = version.MustParseGeneric("1.6.4")
	// lacksVendorSelector was released before the fix that the later v1.6 has.
	lacksVendorSelector = version.MustParseGeneric("1.7.0")
	renamesCPUManager   = version.MajorMinor(1, 8)
	// newerThanChecked may add to a launcher's memory in ways that we do not know.
	newerThanChecked = version.MajorMinor(1, 10)
)

func (b *builder) addKubeVirt() {
	objects := b.Objects
	kv := KubeVirt{Installed: len(objects.KubeVirts)+len(objects.VMIs) > 0, LowestPriority: math.MaxInt32}
	var observed string
	if len(objects.KubeVirts) > 0 {
		obj := object.SortedByName(objects.KubeVirts)[0]
		kv.object, kv.config, observed = obj, obj.Spec.Configuration, obj.Status.ObservedKubeVirtVersion
	}
	if kv.config.MigrationConfiguration == nil {
		kv.config.MigrationConfiguration = &virtv1.MigrationConfiguration{}
	}
	kv.PerCluster = int(valueOr(kv.config.MigrationConfiguration.ParallelMigrationsPerCluster, defaultPerCluster))
	kv.PerNode = int(valueOr(kv.config.MigrationConfiguration.ParallelOutboundMigrationsPerNode, defaultPerNode))
	kv.DrainTaint = valueOr(kv.config.MigrationConfiguration.NodeDrainTaintKey, wellknown.DrainTaint)
	for _, n := range b.Nodes {
		n.HasDrainTaint = n.HasTaint(kv.DrainTaint, corev1.TaintEffectNoSchedule)
	}
	if v, err := version.ParseGeneric(observed); err == nil {
		kv.version, kv.Pins = v, v.AtLeast(pins)
	} else {
		// Some builds report a digest for a version.
		kv.Pins = !b.selectorWasDropped()
	}
	if !kv.Pins {
		b.warnf("KubeVirt %s cannot pin a destination, which takes v1.6: migrations go unpinned, steered by soft taints", cmp.Or(observed, "here"))
	}
	kv.limitsCPUIn = labels.Nothing()
	if selector, err := metav1.LabelSelectorAsSelector(kv.config.AutoCPULimitNamespaceLabelSelector); err == nil {
		kv.limitsCPUIn = selector
	}
	b.KubeVirt = kv
}

func (kv *KubeVirt) atLeast(v *version.Version) bool {
	return kv.version != nil && kv.version.AtLeast(v)
}

// selectsVendor reports whether KubeVirt keeps a target pod to the CPU vendor of the source.
func (kv *KubeVirt) selectsVendor() bool {
	return kv.atLeast(selectsVendorFrom) && !kv.version.EqualTo(lacksVendorSelector)
}

func (kv *KubeVirt) overheadKnown() bool { return kv.atLeast(pins) && !kv.atLeast(newerThanChecked) }

var noDeveloperConfiguration virtv1.DeveloperConfiguration

func (kv *KubeVirt) developer() *virtv1.DeveloperConfiguration {
	return cmp.Or(kv.config.DeveloperConfiguration, &noDeveloperConfiguration)
}

// showsRatios is false without the KubeVirt object, and for a snapshot file that kept neither its phase nor its ratios.
func (kv *KubeVirt) showsRatios() bool {
	return kv.object != nil && (kv.object.Status.Phase != "" || kv.developer().CPUAllocationRatio != 0 || kv.config.AdditionalGuestMemoryOverheadRatio != nil)
}

// updatesByMigration reports whether KubeVirt migrates a VM that needs a new pod. By default it never does.
func (kv *KubeVirt) updatesByMigration() bool {
	return kv.object != nil && slices.Contains(kv.object.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods, virtv1.WorkloadUpdateMethodLiveMigrate)
}

// selectorWasDropped reports whether the API server pruned the selector from our latest migration.
func (b *builder) selectorWasDropped() bool {
	for _, r := range slices.Backward(b.History) {
		if r.Action != move.Migrate {
			continue
		}
		for _, m := range b.Objects.Migrations {
			if m.Name == r.Migration && m.Namespace == r.Namespace {
				return len(m.Spec.AddedNodeSelector) == 0
			}
		}
	}
	return false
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
