package utilization

import (
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

const noLoadRead = "no load was read, so hot nodes are not cooled; the goals that need no load go on"

// mostNamed is how many nodes a warning names.
const mostNamed = 3

// Lacks says what the source of load has to do without, if anything. A blind one knows no node.
func (c *Classifier) Lacks() (warning string, blind bool) { return c.source.lacks() }

// NamesOfMeasured lists the first few of the policy's measured nodes of which something holds, or returns "".
func (c *Classifier) NamesOfMeasured(holds func(*cluster.Node) bool) string {
	var names []string
	for _, n := range c.ledger.Nodes {
		if c.fit.InScope(n) && c.Measured(n) && holds(n) {
			names = append(names, n.Name)
		}
	}
	if more := len(names) - mostNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}
