package utilization

// curve is a node's CPU load in each sample, as a share of the node. It may pass 1.
type curve struct {
	// own and moved are deviations in cores, by the lists of usage.Samples. Sign says what becomes of moved.
	own, moved          [2][]float32
	mean, sign, perCore float64
}

func (c *curve) at(list, i int) float64 {
	return (c.mean + float64(c.own[list][i]) + c.sign*float64(c.moved[list][i])) * c.perCore
}

// weight is that of one sample of a list. Without a past, the long window counts in full.
func (c *curve) weight(list int) float64 {
	if len(c.own[1]) == 0 {
		return 1 / float64(len(c.own[0]))
	}
	return 0.5 / float64(len(c.own[list]))
}

func (c *curve) risk() (r Risk) {
	for list, samples := range c.own {
		var over float64
		for i := range samples {
			load := c.at(list, i)
			if r.Peak = higher(r.Peak, load); load > Crowded {
				over += load - Crowded
			}
		}
		r.Crowding += crowdingWeight * over * c.weight(list)
	}
	return r
}

// swell is the highest deviation of a node that has received an exchange. It is asked of most pairs of a workload and a node.
func (c *curve) swell() float64 {
	var highest float32
	for list, own := range c.own {
		moved := c.moved[list][:len(own)]
		for i, cores := range own {
			if cores += moved[i]; cores > highest {
				highest = cores
			}
		}
	}
	return float64(highest) * c.perCore
}

// higher is max without its care for NaN, which costs time in these loops.
func higher(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
