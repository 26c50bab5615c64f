package metrics

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// aggregate writes the PromQL that gives one figure for each workload and node.
type aggregate struct {
	source
	// by lists the labels that are kept.
	by       string
	matchers string
}

// newAggregate takes further label matchers, each with a comma after it.
func newAggregate(src source, o origin, matchers string) aggregate {
	return aggregate{src, o.labelsOf(src), matchers + o.index.matchers.String()}
}

// lookBack is the range that selects a span in a query that is evaluated at a time.
func lookBack(at time.Time, over span) string {
	text := "[" + model.Duration(max(over.length(), time.Millisecond)).String() + "]"
	if offset := at.Sub(over.to); offset >= time.Millisecond {
		text += " offset " + model.Duration(offset).String()
	}
	return text
}

func (a aggregate) selector(q quantity) string { return strings.Replace(q.series, "%s", a.matchers, 1) }

// ofSeries is each series' own mean. The comparison drops NaN.
func (a aggregate) ofSeries(q quantity, lookBack string) string {
	return fmt.Sprintf("%s(%s%s) >= 0", q.mean, a.selector(q), lookBack)
}

// mean adds up a workload's vCPUs or containers, but not their duplicates, such as those of a second replica.
func (a aggregate) mean(q quantity, lookBack string) string {
	each := a.ofSeries(q, lookBack)
	if q.perVCPU {
		each = "sum without (id) (" + each + ")"
	}
	if a.containerLabel == "" {
		return fmt.Sprintf("max by (%s) (%s)", a.by, each)
	}
	return fmt.Sprintf("sum by (%s) (max by (%[1]s,%s) (%s))", a.by, a.containerLabel, each)
}

// means has a part for each quantity. Only CPU is given where it is 0.
func (a aggregate) means(lookBack string) string {
	parts := map[part]string{}
	for _, q := range a.quantities {
		if parts[q.part] = rounded(a.mean(q, lookBack), q.precision); q.part != cpuTime {
			parts[q.part] += " > 0"
		}
	}
	return joinParts(parts)
}

// changes has the differences between two ranges' means, where they do not round to 0.
func (a aggregate) changes(before, after string) string {
	parts := map[part]string{}
	for _, q := range a.quantities {
		parts[q.part] = rounded(a.mean(q, after)+" - "+a.mean(q, before), q.coarseness) + " != 0"
	}
	return joinParts(parts)
}

// Digits that nobody needs are what compression cannot save.
func rounded(expr string, to float64) string { return "round(" + expr + ", " + decimal(to) + ")" }
