package report

import (
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/doctor"
)

// namedObjects keeps a finding about a thousand nodes on one line.
const namedObjects = 5

// Diagnosis is whether a cluster is ready to be balanced, and what to mend.
type Diagnosis struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Ready is set if no check failed.
	Ready    bool            `json:"ready"`
	Findings doctor.Findings `json:"findings"`
}

// OfFindings returns the document for the doctor's findings.
func OfFindings(findings doctor.Findings) *Diagnosis {
	return &Diagnosis{APIVersion: "virt-rebalancer.io/v1alpha1", Kind: "Diagnosis", Ready: findings.Count(doctor.Failed) == 0, Findings: findings}
}

// Text gives each finding a line, with its objects and its fix below.
func (d *Diagnosis) Text(colour bool) string {
	var rows []row
	for _, f := range d.Findings {
		rows = append(rows, row{statusCell(f.Status), bold.of(f.Check), plain.of(f.Message)})
		if len(f.Objects) > 0 {
			names := strings.Join(f.Objects[:min(len(f.Objects), namedObjects)], ", ")
			if more := len(f.Objects) - namedObjects; more > 0 {
				names += fmt.Sprintf(" and %d more; -o json lists all", more)
			}
			rows = append(rows, row{{}, {}, dim.of(names)})
		}
		if f.Fix != "" {
			rows = append(rows, row{{}, {}, cyan.of("Fix: " + f.Fix)})
		}
	}
	p := &page{colour: colour}
	p.grid("", rows)
	status := "Not ready."
	if d.Ready {
		status = "No check failed."
	}
	p.heading(status, fmt.Sprintf("%s, %s, %d skipped", count(d.Findings.Count(doctor.Failed), "failure"),
		count(d.Findings.Count(doctor.Warning), "warning"), d.Findings.Count(doctor.Skipped)))
	return p.String()
}

func statusCell(status doctor.Status) cell {
	styles := map[doctor.Status]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failed: red, doctor.Skipped: dim}
	return styles[status].of(string(status))
}
