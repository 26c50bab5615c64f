package source

// shelfSize bounds a shelf. Equal values mostly come together, as lists are in order of namespace and name.
const shelfSize = 512

// A shelf holds decoded values by their encoding, so that objects share equal ones.
// What it hands out must not be changed. The zero value is ready.
type shelf[T any] struct{ values map[string]T }

func (s *shelf[T]) get(encoded []byte, decode func([]byte) (T, error)) (T, error) {
	value, known := s.values[string(encoded)]
	if known {
		return value, nil
	}
	value, err := decode(encoded)
	if err != nil {
		return value, err
	}
	if s.values == nil || len(s.values) == shelfSize {
		s.values = map[string]T{}
	}
	s.values[string(encoded)] = value
	return value, nil
}
