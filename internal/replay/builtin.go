package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	builtInVMs = 200
	day        = 24 * time.Hour
)

// BuiltIn makes up a day of load: idle VMs, steady ones, some that follow office hours, and batch jobs.
func BuiltIn(seed uint64) *Trace {
	random := rand.New(rand.NewPCG(seed, builtInStream))
	t := &Trace{Length: day}
	for at := time.Duration(0); at < day; at += usualStep {
		t.Times = append(t.Times, at)
	}
	for i := range builtInVMs {
		kind, shape := madeUpShape(random)
		vCPUs := []float64{2, 2, 4, 4, 4, 8}[random.IntN(6)]
		vm := VM{Name: fmt.Sprintf("%s-%d", kind, i+1), VCPUs: vCPUs, MemoryGiB: vCPUs * float64(2+2*random.IntN(2))}
		for _, at := range t.Times {
			vm.Use = append(vm.Use, min(100, shape(at.Hours())*math.Exp(0.25*random.NormFloat64())))
		}
		t.VMs = append(t.VMs, vm)
	}
	return t
}

// madeUpShape returns a kind of VM, and its use in percent by the hour of the trace.
func madeUpShape(random *rand.Rand) (kind string, shape func(hour float64) float64) {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	rest := between(1, 6)
	switch lot := random.Float64(); {
	case lot < 0.35:
		return "idle", func(float64) float64 { return rest }
	case lot < 0.6:
		level := between(10, 50)
		return "steady", func(float64) float64 { return level }
	case lot < 0.88:
		height, peak := between(25, 70), between(3, 9)
		return "office", func(hour float64) float64 { return rest + height*max(0, math.Cos((hour-peak)*math.Pi/12)) }
	}
	start, hours := between(0, 22), between(1, 5)
	return "batch", func(hour float64) float64 {
		if hour >= start && hour < start+hours {
			return 85
		}
		return rest
	}
}
