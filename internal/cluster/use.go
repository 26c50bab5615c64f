package cluster

// Use is an amount of CPU, in cores, and of memory, in bytes.
type Use struct {
	CPU, Memory float64
}

// Plus returns the sum of two uses.
func (u Use) Plus(v Use) Use { return Use{u.CPU + v.CPU, u.Memory + v.Memory} }

// Minus returns what is left of u without v, which is never negative.
func (u Use) Minus(v Use) Use { return Use{max(0, u.CPU-v.CPU), max(0, u.Memory-v.Memory)} }

// Times scales a use.
func (u Use) Times(factor float64) Use { return Use{u.CPU * factor, u.Memory * factor} }

// Over returns u as fractions of a whole. Of nothing, any amount is all.
func (u Use) Over(whole Use) Use {
	share := func(part, whole float64) float64 {
		if whole <= 0 {
			return 1
		}
		return part / whole
	}
	return Use{share(u.CPU, whole.CPU), share(u.Memory, whole.Memory)}
}

// Of returns those fractions of a whole.
func (u Use) Of(whole Use) Use { return Use{u.CPU * whole.CPU, u.Memory * whole.Memory} }
