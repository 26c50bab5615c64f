package saved

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestThePlatformsNamespacesStaySparedUnderAliases(t *testing.T) {
	builtIn := policy.Default().Namespaces
	var names []string
	var parts fixture.Parts
	for _, entry := range builtIn.Exclude {
		name := strings.ReplaceAll(entry, "*", "payroll")
		names, parts = append(names, name), append(parts, fixture.Namespace(name, nil, nil))
	}
	for _, config := range []policy.Namespaces{{}, builtIn} {
		_, alias := New(fixture.Input(parts)).Anonymize(config)
		for _, name := range names {
			if got := alias(name); builtIn.Allows(got) || strings.Contains(got, "payroll") {
				t.Errorf("%s became %s, want it spared and its own word hidden", name, got)
			}
		}
	}
}
