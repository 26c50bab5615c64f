// Package doctor checks whether a cluster is ready to be balanced. It changes nothing, a check
// that cannot run stops no other, and whatever it finds wrong comes with its fix.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Status is the result of a finding.
type Status string

// Only Failed keeps the policy from being carried out. Skipped means that the check could not run.
const (
	OK      Status = "OK"
	Warning Status = "Warning"
	Failed  Status = "Failed"
	Skipped Status = "Skipped"
)

// Finding is one thing that a check saw.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Objects name all that the message is about.
	Objects []string `json:"objects,omitempty"`
	// Fix is empty only if the status is OK.
	Fix string `json:"fix,omitempty"`
}

// Findings are in the order of the checks.
type Findings []Finding

// Count returns how many have the status.
func (all Findings) Count(status Status) (n int) {
	for _, f := range all {
		if f.Status == status {
			n++
		}
	}
	return n
}

var checks = []struct {
	name string
	run  func(*exam) Findings
	// needsObjects is set if it can say nothing about a cluster that was not read.
	needsObjects bool
}{
	{"cluster", checkCluster, false},
	{"policy", checkPolicy, false},
	{"rights", checkRights, false},
	{"state", checkState, true},
	{"kubevirt", checkKubeVirt, true},
	{"limits", checkLimits, true},
	{"node-load", checkNodeLoad, true},
	{"workload-load", checkWorkloadLoad, true},
	{"psi", checkPressure, true},
	{"migratable", checkMigratable, true},
	{"rivals", checkBalancers, false},
	{"leftovers", checkLeftovers, true},
}

// exam is the evidence, indexed.
type exam struct {
	Evidence
	// snapshot is nil if the cluster was not read.
	snapshot *usage.Cluster
	// nodes are the Ready ones that the policy selects, and vms are on any node.
	nodes []*cluster.Node
	vms   []*cluster.Workload
}

// Examine runs every check. It does no I/O.
func Examine(evidence Evidence) (all Findings) {
	e := newExam(evidence)
	for _, check := range checks {
		found := Findings{skipped("the cluster was not read", "mend what the cluster check says")}
		if e.snapshot != nil || !check.needsObjects {
			found = check.run(e)
		}
		for _, f := range found {
			f.Check = check.name
			all = append(all, f)
		}
	}
	return all
}

func newExam(evidence Evidence) *exam {
	e := &exam{Evidence: evidence}
	if e.ClusterErr != nil {
		return e
	}
	e.snapshot = usage.Build(e.Input)
	checker := fit.New(ledger.New(e.snapshot), e.Policy)
	e.nodes = slices.DeleteFunc(slices.Clone(e.snapshot.Nodes), func(n *cluster.Node) bool { return !n.Ready || !checker.InScope(n) })
	e.vms = slices.DeleteFunc(slices.Clone(e.snapshot.Workloads), func(w *cluster.Workload) bool { return w.VM == nil || w.Terminating })
	return e
}

func fine(format string, args ...any) Finding {
	return Finding{Status: OK, Message: fmt.Sprintf(format, args...)}
}

func warning(message, fix string) Finding {
	return Finding{Status: Warning, Message: message, Fix: fix}
}

func failure(message, fix string) Finding { return Finding{Status: Failed, Message: message, Fix: fix} }

func skipped(message, fix string) Finding {
	return Finding{Status: Skipped, Message: message, Fix: fix}
}

func (f Finding) about(objects []string) Finding {
	f.Objects = objects
	return f
}

// or stands in for findings where there are none.
func (all Findings) or(otherwise Finding) Findings {
	if len(all) == 0 {
		return Findings{otherwise}
	}
	return all
}

// explained splits an error or a warning, which by convention ends in "; " and its fix where one is known.
func explained(status Status, text, fallbackFix string) Finding {
	if cause, fix, found := strings.Cut(text, "; "); found {
		return Finding{Status: status, Message: cause, Fix: fix}
	}
	return Finding{Status: status, Message: text, Fix: fallbackFix}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
