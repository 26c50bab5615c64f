package metrics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

const (
	pastLength = time.Duration(reading.PastSteps) * reading.PastStep
	// searchPage is the time that one query searches all VMs over, which bounds its samples.
	searchPage = 24 * reading.PastStep
)

// Past returns the CPU that VMs wanted, for those that used leastCores or more in one of its steps.
// A later call fetches only what is new, and one that fails keeps what it had fetched until then.
func (r *Reader) Past(ctx context.Context, now time.Time, nodes []Node, leastCores float64) (*Past, error) {
	if r.past.vms == nil || r.past.leastCores != leastCores || r.past.searched.After(now) {
		r.past = keptPast{leastCores: leastCores, vms: map[vmID]*keptVM{}}
	}
	end := reading.Aligned(now, reading.PastStep)
	if whole := r.past.whole; whole != nil && !whole.End.Before(end) {
		return whole, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.client.timeout)
	defer cancel()
	if err := r.past.advance(ctx, r.client, nodes, end); err != nil {
		return nil, fmt.Errorf("read the VMs' last three days from Prometheus at %s: %w", r.client.address, err)
	}
	return r.past.whole, nil
}

// keptPast is what has been read of the past.
type keptPast struct {
	leastCores float64
	// searched is the end of the last step that was searched for busy VMs.
	searched time.Time
	vms      map[vmID]*keptVM
	// whole is the last result.
	whole *Past
}

type vmID struct{ namespace, name string }

type keptVM struct {
	// name selects its series.
	name model.LabelPair
	// busy is the end of the last step in which it used leastCores.
	busy time.Time
	// cores has all steps up to end, or is nil. Results share it, so it is replaced and never changed.
	cores []float32
	end   time.Time
}

// pastReader brings a keptPast up to one end.
type pastReader struct {
	*keptPast
	client *Client
	origin origin
	over   span
}

func (p *keptPast) advance(ctx context.Context, c *Client, nodes []Node, end time.Time) error {
	index := newNodeIndex(nodes, c.matchers...)
	ofNodes := c.stepping(ctx, nodeCPUQuery(index.selection(nil)), span{end.Add(-reading.PastStep), end}, reading.PastStep/3)
	if err := c.explain(ofNodes.err); err != nil {
		return err
	}
	_, origin := (&nodeAnswers{steps: ofNodes}).byNode(index)
	r := pastReader{p, c, origin, span{end.Add(-pastLength), end}}
	if err := r.search(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(p.vms, func(_ vmID, vm *keptVM) bool { return !vm.busy.After(r.over.from) })
	if err := r.fetch(ctx); err != nil {
		return err
	}
	p.whole = &Past{End: end}
	for id, vm := range p.vms {
		if first := slices.IndexFunc(vm.cores, func(cores float32) bool { return cores != reading.Unseen }); first >= 0 {
			p.whole.VMs = append(p.whole.VMs, reading.VMPast{Namespace: id.namespace, Name: id.name, Cores: vm.cores[first:]})
		}
	}
	slices.SortFunc(p.whole.VMs, func(a, b reading.VMPast) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return nil
}

var pastStepRange = "[" + model.Duration(reading.PastStep).String() + "]"

// unread is what is left of the past after a time.
func (r pastReader) unread(read time.Time) span {
	if read.Before(r.over.from) {
		return r.over
	}
	return span{read, r.over.to}
}

// search finds the VMs that were busy in the steps that it has not seen. A subquery's steps end on the clock, as the past's do.
func (r pastReader) search(ctx context.Context) error {
	a := newAggregate(vmSource(nil), r.origin, "")
	for left := r.unread(r.searched); left.length() > 0; left = r.unread(r.searched) {
		page := min(left.length(), searchPage)
		// The range stops a second short, since only some versions of Prometheus leave out its start.
		got := r.client.at(ctx, fmt.Sprintf("max by (%s) (max_over_time(timestamp(rate(%s%s) >= %s)[%s:%s]))",
			a.by, a.selector(cpuIn(vmCPU)), pastStepRange, decimal(r.leastCores), model.Duration(page-time.Second), model.Duration(reading.PastStep)),
			left.from.Add(page))
		if err := got.incomplete(); err != nil {
			return err
		}
		for _, row := range r.origin.keep(got.series) {
			r.noteBusy(row, a.nameLabel)
		}
		r.searched = left.from.Add(page)
	}
	return nil
}

func (r pastReader) noteBusy(row *series, nameLabel model.LabelName) {
	id := vmID{ownLabel(row.labels, "namespace"), ownLabel(row.labels, nameLabel)}
	if id.namespace == "" || id.name == "" {
		return
	}
	if r.vms[id] == nil {
		r.vms[id] = &keptVM{name: ownPair(row.labels, nameLabel)}
	}
	if at := unixTime(row.rows[0].points[0].value); at.After(r.vms[id].busy) {
		r.vms[id].busy = at
	}
}

// fetch reads the steps that each busy VM lacks: all of them for one that has just become busy.
func (r pastReader) fetch(ctx context.Context) error {
	lacking := map[span]map[vmID]*keptVM{}
	for id, vm := range r.vms {
		if left := r.unread(vm.end); left.length() > 0 {
			if lacking[left] == nil {
				lacking[left] = map[vmID]*keptVM{}
			}
			lacking[left][id] = vm
		}
	}
	for left, vms := range lacking {
		if err := r.fetchSteps(ctx, vms, left); err != nil {
			return err
		}
	}
	return nil
}

func (r pastReader) fetchSteps(ctx context.Context, vms map[vmID]*keptVM, over span) error {
	wanted, byName := names{}, map[model.LabelPair][]vmID{}
	for id, vm := range vms {
		wanted.add(vm.name)
		byName[vm.name] = append(byName[vm.name], id)
	}
	batches := r.client.batches(wanted)
	failures := make([]error, len(batches))
	inBatches(len(batches), func(i int) {
		var steps map[vmID][]float32
		if steps, failures[i] = r.wanted(ctx, batches[i], over); failures[i] != nil {
			return
		}
		for _, name := range batches[i].names {
			for _, id := range byName[model.LabelPair{Name: batches[i].label, Value: name}] {
				vms[id].extend(steps[id], over)
			}
		}
	})
	return cmp.Or(failures...)
}

// wanted returns the steps of a batch's VMs. rate() counts a series only for the part of a step
// in which it ran, so a VM's series on several nodes add up. Of those on one node, the highest counts.
func (r pastReader) wanted(ctx context.Context, b batch, over span) (map[vmID][]float32, error) {
	const precision = 0.05
	a := newAggregate(vmSource(nil), r.origin, b.matcher())
	both := joinParts(map[part]string{cpuTime: a.mean(cpuIn(vmCPU), pastStepRange), cpuDelay: a.mean(delayOfVMs, pastStepRange)})
	got := r.client.stepping(ctx, rounded(fmt.Sprintf("sum by (%s) (%s)", a.by, both), precision), span{over.from.Add(reading.PastStep), over.to}, reading.PastStep)
	got.err = r.client.explain(got.err)
	if err := got.incomplete(); err != nil {
		return nil, err
	}
	onNodes := map[placement][]float32{}
	for _, row := range r.origin.keep(got.series) {
		id, _ := a.identify(row.labels, r.origin.index)
		if onNodes[id] == nil {
			onNodes[id] = unseenSteps(over)
		}
		raise(onNodes[id], row.points(""), over)
	}
	steps := map[vmID][]float32{}
	// A fixed order gives equal rounding.
	for _, on := range slices.SortedFunc(maps.Keys(onNodes), func(a, b placement) int { return cmp.Compare(a.node, b.node) }) {
		id := vmID{on.namespace, on.name}
		steps[id] = addSteps(onNodes[on], steps[id])
	}
	return steps, nil
}

func unseenSteps(over span) []float32 {
	return slices.Repeat([]float32{reading.Unseen}, int(over.length()/reading.PastStep))
}

// raise lifts each step to its point, unless that is absurd.
func raise(steps []float32, points []point, over span) {
	const mostCores = 10_000
	for _, p := range points {
		if i := int(unixTime(p.step).Sub(over.from)/reading.PastStep) - 1; i >= 0 && i < len(steps) && p.value <= mostCores {
			steps[i] = max(steps[i], float32(p.value))
		}
	}
}

// addSteps adds more to sum, in place.
func addSteps(sum, more []float32) []float32 {
	for i, cores := range more {
		if cores != reading.Unseen {
			sum[i] = max(0, sum[i]) + cores
		}
	}
	return sum
}

// extend adds the steps of a span, which are nil if it had no samples, and drops as many of the oldest.
func (vm *keptVM) extend(steps []float32, over span) {
	if steps == nil {
		steps = unseenSteps(over)
	}
	vm.cores, vm.end = slices.Concat(vm.cores[min(len(steps), len(vm.cores)):], steps), over.to
}

// incomplete fails an answer with warnings too, since what it lacks would be lacking for days.
func (a answer) incomplete() error {
	if a.err == nil && len(a.warnings) > 0 {
		return fmt.Errorf("its answer may be partial: %s", a.warnings[0])
	}
	return a.err
}
