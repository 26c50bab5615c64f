package kubevirt

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

// Fault is something that goes wrong with each migration of one VM.
type Fault int

// The faults. KubeVirt's time-outs go on running under them.
const (
	NoFault       Fault = iota
	Fail                // it fails after copying, and the VM stays where it was
	HoldPending         // it stays Pending, without a target pod or a slot
	HoldRunning         // it stays Running
	NeverSchedule       // its target pod fits no node, also after Release
)

// Inject sets a VM's fault, for a migration under way too.
func (m *Model) Inject(vm types.NamespacedName, fault Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults[vm] = fault
}

// Release ends a VM's fault, and so lets a held migration go on.
func (m *Model) Release(vm types.NamespacedName) { m.Inject(vm, NoFault) }

// Stop is a VM that was lost.
type Stop struct {
	VM  types.NamespacedName
	Why string
}

// Stopped returns the VMs that have stopped, but for those removed with Delete.
func (m *Model) Stopped() []Stop {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.stopped)
}

// Migration is the record of one migration. It outlives the object.
type Migration struct {
	Name       string
	VM         types.NamespacedName
	From       string // the source node
	Asked      string // the hostname label in addedNodeSelector, if any
	To         string // where the scheduler put the target pod, if anywhere
	Evacuation bool   // KubeVirt started it
	// Phase is the latest phase; in the end, Succeeded or Failed.
	Phase   virtv1.VirtualMachineInstanceMigrationPhase
	Failure string
	// Cancelled says that it was deleted before its end, and Aborted that this came after
	// the hand-off, when it can reach a running copy.
	Cancelled, Aborted bool
	Started, Ended     time.Time
}

// Migrations returns every migration so far, oldest first.
func (m *Model) Migrations() []Migration {
	m.mu.Lock()
	defer m.mu.Unlock()
	var records []Migration
	for _, j := range m.history {
		records = append(records, j.Migration)
	}
	return records
}

// Parallelism counts migrations at one moment.
type Parallelism struct {
	Cluster int
	Source  int // from the busiest source node
}

// Peaks are the highest counts so far.
type Peaks struct {
	// Unfinished includes migrations that wait for a slot. It shows whether a client kept to
	// KubeVirt's limits.
	Unfinished Parallelism
	// Active counts those that hold a slot, which the model itself limits.
	Active Parallelism
}

// Peaks returns the most migrations that there have been at once.
func (m *Model) Peaks() Peaks {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peaks
}

func (m *Model) recordPeaks() {
	raise := func(peak *Parallelism, counts func(*job) bool) {
		total, bySource := m.count(counts)
		peak.Cluster = max(peak.Cluster, total)
		for _, n := range bySource {
			peak.Source = max(peak.Source, n)
		}
	}
	raise(&m.peaks.Unfinished, func(j *job) bool { return j.Ended.IsZero() })
	raise(&m.peaks.Active, (*job).holdsSlot)
}

func (m *Model) count(counts func(*job) bool) (total int, bySource map[string]int) {
	bySource = map[string]int{}
	for _, j := range m.history {
		if !counts(j) {
			continue
		}
		total++
		if j.From != "" && j.Ended.IsZero() {
			bySource[j.From]++
		}
	}
	return total, bySource
}
