package main

import (
	"strings"
	"testing"
)

func TestConfigViewLoadsAgain(t *testing.T) {
	const ceilings = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nceilings: {cpuPercent: 72.5}\n"
	for _, format := range []string{"yaml", "json"} {
		first := run(t.Context(), ceilings, "config", "view", "-o", format, "--config", "../../examples/hosted-control-planes.yaml", "--config", "-")
		if first.want(t, exitDone); !strings.Contains(first.out, "72.5") || !strings.Contains(first.out, "PrometheusCPUCombined") {
			t.Errorf("want both files' settings, got %s", first.out)
		}
		if again := run(t.Context(), first.out, "config", "view", "-o", format, "--config", "-"); again.out != first.out {
			t.Errorf("want %s\ngot %s%s", first.out, again.out, again.err)
		}
	}
}

func TestConfigViewRefusals(t *testing.T) {
	const slip = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nceiling: {}\n"
	run(t.Context(), slip, "config", "view", "--config", "-").want(t, exitUsage, "standard input", `did you mean "ceilings"?`)
	run(t.Context(), "", "config", "view", "-o", "table").want(t, exitUsage, "use yaml or json")
	run(t.Context(), "", "config", "veiw").want(t, exitUsage, `unknown command "veiw"`)
}
