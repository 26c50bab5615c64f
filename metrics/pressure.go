package metrics

// addPressure sets the node's pressure, unless it lacks one of the needed series.
// Where it has only some of the three, it marks the others as absent.
func (r *nodeReadings) addPressure(load *NodeLoad, needed PressureSeries) (err error) {
	p, absent := &Pressure{}, PressureSeries{}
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
			return err
		}
	}
	if needed == (PressureSeries{}) {
		needed = allPressure
	}
	switch {
	case absent == allPressure:
	case absent.Among(needed) != PressureSeries{}:
		load.AbsentPressure, load.LoneMemoryPressure = absent, p.Memory
	default:
		load.AbsentPressure, load.Pressure = absent, p
	}
	return nil
}

var allPressure = PressureSeries{CPU: true, Memory: true, IO: true}
