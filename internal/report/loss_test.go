package report

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func TestAnExplanationSaysWhatIsWaitedFor(t *testing.T) {
	host := plan.Host{Name: "a", Standing: &plan.Node{Name: "a", Class: threshold.Cool, ShortOfMemory: true}}
	for want, e := range map[string]*plan.Explanation{
		"node a is Cool, and short of memory: ": {Subject: plan.Subject{Kind: plan.OfNode, Name: "a"}, Node: host},
		"50% of the CPU that it wanted because of its own CPU limit": {
			Subject: plan.Subject{Kind: plan.OfVM, Name: "app"}, Node: host, Use: &plan.WorkloadUse{}, Loss: &plan.Loss{UnservedCPU: 0.5, AtOwnLimit: true},
		},
	} {
		if got := (Explanation{e}).Text(false); !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
