package cluster

// pool hands out values that lie side by side in memory, so that a pass over them is quick.
type pool[T any] struct{ spare []T }

func (p *pool[T]) next() *T {
	const batch = 64
	if len(p.spare) == 0 {
		p.spare = make([]T, batch)
	}
	value := &p.spare[0]
	p.spare = p.spare[1:]
	return value
}
