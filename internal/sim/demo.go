package sim

import _ "embed" // for the demo's description

//go:embed demo.yaml
var demo []byte

// Demo returns a built-in infrastructure cluster, as it might look after an
// upgrade: three hosted clusters' workers are piled up, some hosts run hot, and a large VM is Pending.
func Demo() (*World, error) {
	spec, err := Parse(demo)
	if err != nil {
		return nil, err
	}
	return New(spec)
}
