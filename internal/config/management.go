package config

import (
	"encoding/json"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Stopping returns Removed or Unmanaged if any policy in the files says so, and otherwise Managed. It looks
// past all else that is wrong with them, so that neither a later file nor a typo elsewhere undoes a stop.
func Stopping(files ...File) policy.Management {
	stopping := policy.Managed
	for _, file := range files {
		documents, _ := policiesIn(file)
		for _, d := range documents {
			top := fields(d.JSON)
			for _, value := range []json.RawMessage{top["managementState"], fields(top["spec"])["managementState"]} {
				var word string
				_ = json.Unmarshal(value, &word) // Read reports what is no word
				for _, state := range []policy.Management{policy.Unmanaged, policy.Removed} {
					if strings.EqualFold(word, string(state)) {
						stopping = stopping.Or(state)
					}
				}
			}
		}
	}
	return stopping
}
