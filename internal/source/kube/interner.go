package kube

// internerSize bounds an interner. Equal values mostly come together, as lists are in order of namespace and name.
const internerSize = 512

// An interner holds decoded values by their encoding, so that objects share equal ones.
// What it hands out must not be changed. The zero value is ready.
type interner[T any] struct{ values map[string]T }

func (s *interner[T]) get(encoded []byte, decode func([]byte) (T, error)) (T, error) {
	value, known := s.values[string(encoded)]
	if known {
		return value, nil
	}
	value, err := decode(encoded)
	if err != nil {
		return value, err
	}
	if s.values == nil || len(s.values) == internerSize {
		s.values = map[string]T{}
	}
	s.values[string(encoded)] = value
	return value, nil
}
