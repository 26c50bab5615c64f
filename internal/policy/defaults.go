package policy

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const (
	// SystemCritical is the priority of system-cluster-critical.
	SystemCritical int32 = 2_000_000_000
	// DefaultMinGain keeps a host that hovers at its threshold from shedding VMs that change nothing.
	DefaultMinGain = 0.03
)

// Base returns the settings that hold where a config is silent. It enables no goal.
func Base() Policy {
	return Policy{
		Mode:       Automatic,
		Management: Managed,
		Interval:   time.Minute,
		Nodes:      labels.Everything(),
		Limits:     Limits{PlanSize: 100, PlanningTime: 20 * time.Second},
		Ceilings:   Ceilings{CPU: 0.9, Memory: 0.9},
		Cooldown:   Cooldown{Base: 15 * time.Minute, Max: 6 * time.Hour, Window: 48 * time.Hour},
		Cost:       Cost{Bandwidth: 1 << 30, PerGiB: 0.0001},
		Windows:    Windows{Short: 5 * time.Minute, Long: time.Hour},
	}
}

// Safeguards returns the built-in policy without its goals.
func Safeguards() Policy {
	p := Base()
	p.Namespaces.Exclude = wellknown.PlatformNamespaces()
	p.Limits.Total, p.Limits.PerNode = new(5), new(2)
	return p
}

// Default returns the policy for a cluster that has none: KubeVirtRelieveAndMigrate and SoftTopologyAndDuplicates,
// with AsymmetricLow and PrometheusCPUCombined. It also enforces required affinities,
// makes room for Pending VMs, relieves memory, and excludes more platforms' namespaces.
func Default() Policy {
	p := Safeguards()
	p.VirtualizationNodesOnly = true
	ordinary := Scope{Protect: Protections{LocalStorage: true, PVC: true, Priority: new(SystemCritical)}}
	p.Goals = Goals{
		NodeAffinity:   []NodeAffinity{{Scope: ordinary, Required: true}},
		TopologySpread: []TopologySpread{{Scope: ordinary, Hard: true, Soft: true}},
		AntiAffinity:   []AntiAffinity{{Scope: ordinary, Required: true}, {Scope: ordinary, Preferred: true}},
		Duplicates:     []Duplicates{{Scope: ordinary}},
		Pending:        &Pending{Scope: ordinary},
		Load: &Load{
			Scope:         Scope{Protect: Protections{PreferNoEviction: true, Priority: new(SystemCritical)}},
			Source:        Prometheus,
			Profile:       threshold.CPUCombined,
			Thresholds:    threshold.Rule{Deviation: true, High: 0.1},
			SoftTaints:    true,
			MinGain:       DefaultMinGain,
			RelieveMemory: true,
		},
	}
	return p
}
