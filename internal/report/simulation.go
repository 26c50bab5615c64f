package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/replay"
)

const sparklineWidth = 36

// Simulation is how several policies fared on the same load.
type Simulation struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Nodes      int          `json:"nodes"`
	VMs        int          `json:"vms"`
	Seconds    float64      `json:"seconds"`
	Runs       []replay.Run `json:"runs"`
	Warnings   []string     `json:"warnings"`
}

// OfComparison returns the document for a comparison.
func OfComparison(c *replay.Comparison) *Simulation {
	return &Simulation{
		APIVersion: "virt-rebalancer.io/v1alpha1", Kind: "Simulation",
		Nodes: c.Hosts, VMs: c.VMs, Seconds: c.Length.Seconds(), Runs: list(c.Runs), Warnings: list(c.Warnings),
	}
}

// Text lays the runs out side by side, and sets each virt-rebalancer policy against the descheduler.
func (s *Simulation) Text(colour bool) string {
	p := &page{colour: colour}
	for _, sentence := range s.unserved() {
		p.grid("", []row{{bold.of(sentence)}})
	}
	p.heading("Policies", s.extent())
	rows := []row{{
		dim.of("policy"), dim.of("unserved CPU"), dim.of("migrations"), dim.of("GiB moved"), dim.of("excess load"),
		dim.of("repeats"), dim.of("hottest host, 0 to 100%"),
	}}
	for _, r := range s.Runs {
		rows = append(rows, row{
			plain.of(r.Policy), plain.ofFormat("%11.3f%%", 100*r.UnservedCPU), plain.ofFormat("%10d", r.Migrations), plain.ofFormat("%9.0f", r.GiBMoved), plain.ofFormat("%11.1f", r.ExcessLoad),
			plain.ofFormat("%7d", r.RepeatMoves), cyan.of(sparkline(r.Series.Hottest)),
		})
	}
	p.grid("  ", rows)
	p.warnings(s.Warnings)
	p.gap()
	p.grid("", s.comparisons())
	return p.String()
}

// unserved says in plain words what guests lose under each policy.
func (s *Simulation) unserved() (sentences []string) {
	subjects := map[string]string{replay.None: "With no balancing", replay.EvictBaseline: "Under the descheduler's model, " + replay.EvictBaseline}
	for _, r := range s.Runs {
		lost := "get all the CPU that they want"
		if r.UnservedCPU > 0 {
			lost = fmt.Sprintf("do not get %s of the CPU that they want", smallPercent(r.UnservedCPU))
		}
		sentences = append(sentences, fmt.Sprintf("%s, workloads %s.", cmp.Or(subjects[r.Policy], "Under "+r.Policy), lost))
	}
	return sentences
}

// smallPercent keeps two figures of a share, however small it is.
func smallPercent(share float64) string {
	return strconv.FormatFloat(100*share, 'f', max(0, 1-int(math.Floor(math.Log10(100*share)))), 64) + "%"
}

func (s *Simulation) extent() string {
	return fmt.Sprintf("%s on %s, for %s", count(s.VMs, "VM"), count(s.Nodes, "host"), s.length())
}

func (s *Simulation) length() string {
	text := (time.Duration(s.Seconds) * time.Second).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

func (s *Simulation) comparisons() (rows []row) {
	i := slices.IndexFunc(s.Runs, func(r replay.Run) bool { return r.Policy == replay.EvictBaseline })
	if i < 0 || s.Runs[i].Migrations == 0 || s.Runs[i].ExcessLoad == 0 {
		return nil
	}
	base := s.Runs[i]
	for _, r := range s.Runs {
		if r.Policy != replay.None && r.Policy != replay.EvictBaseline {
			rows = append(rows, row{plain.ofFormat("%s has %.0f%% of %s's migrations, %.0f%% of its GiB and %.0f%% of its excess load.", r.Policy,
				100*float64(r.Migrations)/float64(base.Migrations), base.Policy, 100*r.GiBMoved/base.GiBMoved, 100*r.ExcessLoad/base.ExcessLoad)})
		}
	}
	return rows
}

// sparkline has a fixed scale, so that the lines of different runs compare.
func sparkline(loads []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, min(sparklineWidth, len(loads)))
	for i := range line {
		part, sum := loads[i*len(loads)/len(line):(i+1)*len(loads)/len(line)], 0.0
		for _, load := range part {
			sum += load
		}
		line[i] = bars[min(len(bars)-1, int(sum/float64(len(part))*float64(len(bars))))]
	}
	return string(line)
}
