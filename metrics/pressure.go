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
	case absent.Among(needed) != PressureSeries{}:
		return nil, absent, nil
	}
	return p, absent, nil
}

var allPressure = PressureSeries{CPU: true, Memory: true, IO: true}
