package metrics

// pressure returns the node's pressure, or nil if it lacks one of the needed series.
// Where it has only some of the three, absent marks the others.
func (r *nodeReadings) pressure(needed PressureSeries) (p *Pressure, absent PressureSeries, err error) {
	p = &Pressure{}
	for _, resource := range []struct {
		name   string
		part   part
		into   *float64
		absent *bool
	}{
		{"CPU pressure", cpuPressure, &p.CPU, &absent.CPU},
		{"memory pressure", memoryPressure, &p.Memory, &absent.Memory},
		{"I/O pressure", ioPressure, &p.IO, &absent.IO},
	} {
		rate, ok := r.histories(resource.part).rate()
		*resource.absent = !ok
		if *resource.into, err = fraction(resource.name, rate, rateTolerance); err != nil {
			return nil, absent, err
		}
	}
	if needed == (PressureSeries{}) {
		needed = allPressure
	}
	switch {
	case absent == allPressure:
		return nil, PressureSeries{}, nil
	case absent.among(needed) != PressureSeries{}:
		return nil, absent, nil
	}
	return p, absent, nil
}

// PressureSeries is a set of node-exporter's three series of pressure.
type PressureSeries struct {
	CPU    bool `json:"cpu,omitempty"`
	Memory bool `json:"memory,omitempty"`
	IO     bool `json:"io,omitempty"`
}

var allPressure = PressureSeries{true, true, true}

func (s PressureSeries) among(other PressureSeries) PressureSeries {
	return PressureSeries{s.CPU && other.CPU, s.Memory && other.Memory, s.IO && other.IO}
}

// Lacks returns those of the needed series that the node does not report.
func (l NodeLoad) Lacks(needed PressureSeries) PressureSeries {
	if l.Pressure == nil && l.AbsentPressure == (PressureSeries{}) {
		return needed
	}
	return l.AbsentPressure.among(needed)
}
