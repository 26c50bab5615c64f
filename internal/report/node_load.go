package report

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// floatError is the most by which a load may pass a threshold through floating-point arithmetic alone.
const floatError = 1e-9

// loadFigures are a node's loads and thresholds as every output prints them.
type loadFigures struct{ before, after, low, high string }

// figuresOf rounds to whole percentages, except where a load that is over a threshold would look equal to it.
func figuresOf(n plan.Node) loadFigures {
	whole := func(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }
	f := loadFigures{before: whole(n.LoadBefore), after: whole(n.LoadAfter)}
	if n.Thresholds == nil {
		return f
	}
	f.low, f.high = whole(n.Thresholds.Low), whole(n.Thresholds.High)
	separate := func(load, limit float64, loadText, limitText *string) {
		if load <= limit+floatError {
			return
		}
		first, second := move.Versus(100*load, 100*limit, 0)
		for text, figure := range map[*string]string{loadText: first.String() + "%", limitText: second.String() + "%"} {
			if len(figure) > len(*text) {
				*text = figure
			}
		}
	}
	separate(n.LoadBefore, n.Thresholds.Low, &f.before, &f.low)
	separate(n.LoadBefore, n.Thresholds.High, &f.before, &f.high)
	separate(n.LoadAfter, n.Thresholds.Low, &f.after, &f.low)
	separate(n.LoadAfter, n.Thresholds.High, &f.after, &f.high)
	return f
}

// classNote says why a node's class is cooler than the load that is printed beside it, or returns "".
func classNote(n plan.Node) string {
	switch f := figuresOf(n); {
	case n.Thresholds == nil:
		return ""
	case n.WhyCooler != "":
		return fmt.Sprintf("load %s now, but %s, so still %s", f.before, n.WhyCooler, n.Class)
	case n.ClassAfter == threshold.Cool && n.LoadAfter > n.Thresholds.Low+floatError,
		n.ClassAfter == threshold.Middle && n.LoadAfter > n.Thresholds.High+floatError:
		return fmt.Sprintf("load %s afterwards, but %s, because the class also depends on the long window", f.after, n.ClassAfter)
	}
	return ""
}

// describeLoad gives the same load as the plan's table of nodes, under the same name.
func describeLoad(n *plan.Node) string {
	if n == nil {
		return "outside the policy"
	}
	f := figuresOf(*n)
	if n.Thresholds == nil {
		return fmt.Sprintf("load unknown, with %s of its CPU requested", f.before)
	}
	now := fmt.Sprintf("load %s, so %s", f.before, n.Class)
	if n.WhyCooler != "" {
		now = classNote(*n)
	}
	return fmt.Sprintf("%s (cool up to %s, hot over %s); load %s after the plan", now, f.low, f.high, f.after)
}
