package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func TestLoadAndClassNeverContradictEachOther(t *testing.T) {
	const lasting = "41% over the last 1h, against a threshold of 44%"
	for name, c := range map[string]struct {
		node plan.Node
		// everywhere is wanted in explain, in the plan's table and on its page.
		everywhere, inExplain, inPlan string
	}{
		"an ordinary node": {
			node:       plan.Node{Class: threshold.Hot, LoadBefore: 0.81, ClassAfter: threshold.Middle, LoadAfter: 0.58},
			everywhere: "81%", inExplain: "load 81%, so Hot (cool up to 44%, hot over 60%); load 58% after the plan", inPlan: "81% Hot",
		},
		"a burst": {
			node:       plan.Node{Class: threshold.Cool, LoadBefore: 0.5, ClassAfter: threshold.Cool, LoadAfter: 0.5, WhyCooler: lasting},
			everywhere: "load 50% now, but " + lasting + ", so still Cool",
		},
		"barely hot": {
			node:       plan.Node{Class: threshold.Hot, LoadBefore: 0.602, ClassAfter: threshold.Middle, LoadAfter: 0.5},
			everywhere: "60.0%", inExplain: "load 60.2%, so Hot", inPlan: "60.2% Hot",
		},
		"barely not cool": {
			node:       plan.Node{Class: threshold.Middle, LoadBefore: 0.4404, ClassAfter: threshold.Middle, LoadAfter: 0.5},
			everywhere: "44.04%", inExplain: "cool up to 44.00%",
		},
		"over the threshold only afterwards": {
			node:       plan.Node{Class: threshold.Cool, LoadBefore: 0.3, ClassAfter: threshold.Cool, LoadAfter: 0.5},
			everywhere: "50%", inPlan: "load 50% afterwards, but Cool, because",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.node.Name, c.node.Thresholds = "host-1", &threshold.Band{Low: 0.44, High: 0.6}
			check := func(output, text, also string) {
				if !strings.Contains(text, c.everywhere) || !strings.Contains(text, also) {
					t.Errorf("want %q and %q in %s:\n%s", c.everywhere, also, output, text)
				}
			}
			check("explain", Explanation{&plan.Explanation{Node: plan.Host{Name: "host-1", Standing: &c.node}}}.Text(false), c.inExplain)
			check("the plan", OfPlan(&plan.Plan{Nodes: []plan.Node{c.node}}, Preview).Text(false), c.inPlan)
			check("the page", fmt.Sprint(nodeSection([]plan.Node{c.node}).Tables), c.inPlan)
		})
	}
}

func TestARunExplainsTheClassWithWhichANodeBegan(t *testing.T) {
	first := &plan.Plan{Nodes: []plan.Node{{Name: "host-1", WhyCooler: "at first"}}}
	last := &plan.Plan{Nodes: []plan.Node{{Name: "host-1", WhyCooler: "at last"}}}
	if got := nodesBetween(first, last)[0].WhyCooler; got != "at first" {
		t.Errorf("got the reason %q", got)
	}
}
