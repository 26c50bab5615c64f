// Package layers has only tests, of which package may link which.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const internal = "github.com/virt-rebalancer/virt-rebalancer/internal/"

func TestWhatAPackageMustNotLink(t *testing.T) {
	clients := []string{"k8s.io/client-go", "kubevirt.io/client-go", "github.com/prometheus/client_golang", internal + "promapi"}
	for name, forbidden := range map[string][]string{
		"plan":       clients,
		"capacity":   clients,
		"controller": {internal + "sim", internal + "replay"},
	} {
		t.Run(name, func(t *testing.T) {
			list := exec.CommandContext(t.Context(), "go", "list", "-deps", internal+name)
			list.Stderr = t.Output()
			deps, err := list.Output()
			if err != nil {
				t.Fatalf("go list: %v", err)
			}
			for dep := range strings.FieldsSeq(string(deps)) {
				if slices.ContainsFunc(forbidden, func(path string) bool { return strings.HasPrefix(dep+"/", path+"/") }) {
					t.Errorf("it links %s", dep)
				}
			}
		})
	}
}
