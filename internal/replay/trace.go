package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	usualStep = 5 * time.Minute
	// longestTrace catches columns that are named by timestamps, which would replay for ever.
	longestTrace = 366 * day
	// These two catch sizes in other units, such as MHz and bytes.
	maxVCPUs, maxMemoryGiB = 1024, 65536
)

// Trace is the recorded CPU use of some VMs.
type Trace struct {
	// Times are those of the samples, rising from 0. A sample holds until the next, and the last until Length.
	Times    []time.Duration
	Length   time.Duration
	VMs      []VM
	Warnings []string
}

// VM is one row of a trace.
type VM struct {
	Name             string
	VCPUs, MemoryGiB float64
	// Use is in percent of the VM's own vCPUs, and NaN in a gap.
	Use []float64
}

func known(use float64) bool { return !math.IsNaN(use) }

// ReadTrace reads a CSV file, clean or as a spreadsheet saves it. It has a row a
// VM, and the columns vm, vcpus, memory_gib and one a sample, named by its minute: t0, t5 and so on.
func ReadTrace(r io.Reader) (*Trace, error) {
	s, err := readSheet(r, "vm", "vcpus", "memory_gib")
	if err != nil {
		return nil, err
	}
	t := &Trace{}
	cols, err := t.readHeader(s.header)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", s.header.line, err)
	}
	lines := map[string]int{}
	for _, row := range s.rows {
		vm, err := cols.read(s, row)
		if first, taken := lines[vm.Name]; err == nil && taken {
			err = fmt.Errorf("the VM %q is on line %d too; give each VM one row", vm.Name, first)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.line, err)
		}
		lines[vm.Name], t.VMs = row.line, append(t.VMs, vm)
	}
	if len(t.VMs) == 0 {
		return nil, errors.New("there is no VM below the header")
	}
	t.warnOfGaps()
	return t, nil
}

// columns says where in a row each thing stands.
type columns struct {
	name, vCPUs, memory int
	samples             []int
}

var sampleName = regexp.MustCompile(`^t(\d+)$`)

func (t *Trace) readHeader(header row) (cols columns, err error) {
	fixed := map[string]*int{"vm": &cols.name, "vcpus": &cols.vCPUs, "memorygib": &cols.memory}
	times, seen := map[int]time.Duration{}, map[string]bool{}
	for i, cell := range header.cells {
		name := columnName(cell)
		if match := sampleName.FindStringSubmatch(name); match != nil {
			minutes, err := strconv.Atoi(match[1])
			if err != nil || minutes > int(longestTrace.Minutes()) {
				return cols, fmt.Errorf("the column %q is over a year in; name samples by their minutes from the start", cell)
			}
			name, times[i], cols.samples = fmt.Sprint("t", minutes), time.Duration(minutes)*time.Minute, append(cols.samples, i)
		} else if place := fixed[name]; place != nil {
			*place = i
		} else {
			if cell != "" {
				t.Warnings = append(t.Warnings, fmt.Sprintf("the trace's column %q is ignored", cell))
			}
			continue
		}
		if seen[name] {
			return cols, fmt.Errorf("the column %q is there twice", cell)
		}
		seen[name] = true
	}
	if len(cols.samples) == 0 {
		return cols, errors.New("there are no samples; name their columns by the minute: t0, t5 and so on")
	}
	slices.SortFunc(cols.samples, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	for _, i := range cols.samples {
		t.Times = append(t.Times, times[i]-times[cols.samples[0]])
	}
	t.Length = usualStep
	if last := len(t.Times) - 1; last > 0 {
		t.Length = 2*t.Times[last] - t.Times[last-1]
	}
	return cols, nil
}

func (c columns) read(s *sheet, r row) (vm VM, err error) {
	if err := s.checkWidth(r); err != nil {
		return vm, err
	}
	if vm.Name = r.cells[c.name]; vm.Name == "" {
		return vm, errors.New("the VM has no name")
	}
	if vm.VCPUs, err = readSize(s, r, c.vCPUs, maxVCPUs); err != nil {
		return vm, err
	}
	if vm.MemoryGiB, err = readSize(s, r, c.memory, maxMemoryGiB); err != nil {
		return vm, err
	}
	for _, i := range c.samples {
		use := math.NaN()
		if cell := r.cells[i]; cell != "" {
			if use, err = number(strings.TrimSpace(strings.TrimSuffix(cell, "%"))); err != nil || use < 0 || use > 100 {
				return vm, fmt.Errorf("%s is %q, and must be a number from 0 to 100, or empty where the load is unknown", s.header.cells[i], cell)
			}
		}
		vm.Use = append(vm.Use, use)
	}
	return vm, nil
}

func readSize(s *sheet, r row, column int, limit float64) (float64, error) {
	name, cell := s.header.cells[column], r.cells[column]
	if s.mayBeThousands(cell) {
		return 0, fmt.Errorf("%s is %q, which could be a fraction or thousands; save numbers without a thousands separator", name, cell)
	}
	size, err := number(cell)
	if err != nil || size <= 0 || size > limit {
		return 0, fmt.Errorf("%s is %q, and must be a number above 0, up to %g", name, cell, limit)
	}
	return size, nil
}

func (t *Trace) warnOfGaps() {
	gaps := 0
	for _, vm := range t.VMs {
		for _, use := range vm.Use {
			if !known(use) {
				gaps++
			}
		}
	}
	if gaps > 0 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("the trace has gaps, in %d of %d samples: there the load of the VM's host is unknown "+
			"to every policy, and the scores take the sample before", gaps, len(t.VMs)*len(t.Times)))
	}
}
