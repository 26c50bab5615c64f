package threshold

import "math"

// Profile names a way to score a node. The names are OpenShift's.
type Profile string

// The utilisation profiles.
const (
	// CPUUsage is the share of CPU time in use.
	CPUUsage Profile = "PrometheusCPUUsage"
	// MemoryUsage is the share of memory in use. It stands in for MemoryPressure where there is no PSI.
	MemoryUsage Profile = "MemoryUsage"
	// CPUPressure is the share of time in which some task waited for a CPU.
	CPUPressure Profile = "PrometheusCPUPSIPressure"
	// CPUPressureByUtilization is CPU pressure, counted only on a busy node.
	CPUPressureByUtilization Profile = "PrometheusCPUPSIPressureByUtilization"
	// MemoryPressure is the share of time in which some task waited for memory.
	MemoryPressure Profile = "PrometheusMemoryPSIPressure"
	// IOPressure is the share of time in which some task waited for I/O.
	IOPressure Profile = "PrometheusIOPSIPressure"
	// CPUCombined is CPUUsage until the group as a whole is busy, and then CPUPressureByUtilization.
	CPUCombined Profile = "PrometheusCPUCombined"
	// CPUMemoryCombined is how far a node lies above its group's mean in CPU, memory and their pressures.
	CPUMemoryCombined Profile = "PrometheusCPUMemoryCombinedProfile"
	// Query takes the score from the user's own PromQL.
	Query Profile = "Query"
)

const (
	// Below this use, pressure comes from workloads that their own limits
	// throttle, and no move would relieve it.
	busyNode = 0.7
	// Above this mean use, use no longer tells nodes apart.
	busyGroup = 0.8
	// amplification stretches CPUMemoryCombined's small distances over 0 to 1.
	amplification = 3
)

// Reading is one node's load.
type Reading struct {
	CPU, Memory                             float64
	CPUPressure, MemoryPressure, IOPressure float64
	// Query is the value of the user's own PromQL.
	Query float64
}

// gated returns r without the pressure that its use does not bear out.
func (r Reading) gated() Reading {
	if r.CPU <= busyNode {
		r.CPUPressure = 0
	}
	if r.Memory <= busyNode {
		r.MemoryPressure = 0
	}
	return r
}

// Scorer scores nodes against the group for which it was made.
type Scorer struct {
	profile Profile
	mean    Reading
}

// Scorer returns the profile's scorer for a group with the given readings.
func (p Profile) Scorer(group []Reading) Scorer {
	s := Scorer{profile: p}
	nodes := float64(len(group))
	for _, r := range group {
		r = r.gated()
		s.mean.CPU += r.CPU / nodes
		s.mean.Memory += r.Memory / nodes
		s.mean.CPUPressure += r.CPUPressure / nodes
		s.mean.MemoryPressure += r.MemoryPressure / nodes
	}
	if p == CPUCombined {
		s.profile = CPUUsage
		if s.mean.CPU >= busyGroup-rounding {
			s.profile = CPUPressureByUtilization
		}
	}
	return s
}

// Profile returns the profile in force, which for CPUCombined is one of its two halves.
func (s Scorer) Profile() Profile { return s.profile }

// Score returns the score of a node with the given reading.
func (s Scorer) Score(r Reading) float64 {
	switch s.profile {
	case MemoryUsage:
		return r.Memory
	case CPUPressure:
		return r.CPUPressure
	case CPUPressureByUtilization:
		return r.gated().CPUPressure
	case MemoryPressure:
		return r.MemoryPressure
	case IOPressure:
		return r.IOPressure
	case CPUMemoryCombined:
		return min(1, amplification*s.distance(r.gated()))
	case Query:
		return r.Query
	default:
		return r.CPU
	}
}

func (s Scorer) distance(r Reading) float64 {
	squareAbove := func(value, mean float64) float64 {
		d := max(0, value-mean)
		return d * d
	}
	return math.Sqrt(squareAbove(r.CPU, s.mean.CPU) + squareAbove(r.Memory, s.mean.Memory) +
		squareAbove(r.CPUPressure, s.mean.CPUPressure) + squareAbove(r.MemoryPressure, s.mean.MemoryPressure))
}
