package usage

// nearLimit is the part of its CPU limit from which a VM waits for the limit, and not for its host.
const nearLimit = 0.9

// bounds say how many cores a VM can use on any host. They are 0 where there is no such bound.
type bounds struct {
	// limit is its own CPU limit. A sample over absurd is a fault of the series.
	limit, absurd float32
}

func (m meter) noteBounds() {
	for _, w := range m.Workloads {
		if w.VM == nil {
			continue
		}
		// An emulator's threads add to a VM's vCPUs, but never a whole host.
		b := bounds{absurd: float32(w.VM.VCPUs) + float32(w.Node.Capacity.CPU)}
		if limits := w.VM.Instance.Spec.Domain.Resources.Limits; len(limits) > 0 {
			b.limit = float32(limits.Cpu().AsApproximateFloat64())
		}
		m.LoadOf(w).bounds = b
	}
}

// usable is what the VM would get of the cores that it wants, on a host with room.
func (b bounds) usable(cores float32) float32 {
	if b.limit > 0 && cores > b.limit {
		return b.limit
	}
	return cores
}

// Throttled reports whether the VM waits for its own CPU limit, which no move would end.
func (w *Workload) Throttled() bool {
	return w.CPUDelay > 0 && w.bounds.limit > 0 && w.Use[Short].CPU >= nearLimit*float64(w.bounds.limit)
}

// Denied is the part of CPUDelay that the VM could use within its own limit.
func (w *Workload) Denied() float64 {
	if w.bounds.limit == 0 {
		return w.CPUDelay
	}
	return min(w.CPUDelay, max(0, float64(w.bounds.limit)-w.Use[Short].CPU))
}
