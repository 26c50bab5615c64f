package goal

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// State is what all goals share while one plan is made.
type State struct {
	Ledger *ledger.Ledger
	Policy policy.Policy
	Fit    *fit.Checker
	// Taints are the load taints that each node should carry while the plan is carried out.
	Taints   fit.LoadTaints
	Pause    Pause
	Warnings []string

	// closed refuses outside the policy's time windows.
	closed move.Refusal
	hourly hourly
	// speed is that of recent migrations, or 0 if unknown.
	speed float64

	past     past
	measures []cachedMeasure
	// renewed holds the evictions that change nothing in the ledger.
	renewed      map[*cluster.Workload]bool
	reaches      map[reachKey]*reach
	confinements map[*cluster.Term]fit.Confinement
	// groups holds each node's host group. It is nil for a node outside the policy.
	groups                 []*group
	gauge                  gauge
	vacancy                vacancy
	shortcutsFrom, weighed int
	fewestCores            float64
	// compaction is nil unless the policy has that goal.
	compaction *compaction
	// taken counts the plan's moves, and fates the changes to which nodes stay.
	taken, fates int
	// inquiry is nil unless a workload is to be explained.
	inquiry *Inquiry
}

// NewState returns the state before any move.
func NewState(snapshot *usage.Cluster, p policy.Policy) *State {
	l := ledger.New(snapshot)
	s := &State{
		Ledger:        l,
		Policy:        p,
		Fit:           fit.New(l, p),
		past:          indexPast(snapshot.History),
		measures:      make([]cachedMeasure, len(snapshot.Terms)),
		shortcutsFrom: shortcutsFrom,
		fewestCores:   fewestCores(snapshot.Nodes),
		renewed:       map[*cluster.Workload]bool{},
		reaches:       map[reachKey]*reach{},
		confinements:  map[*cluster.Term]fit.Confinement{},
	}
	s.closed, s.hourly, s.speed = s.closedWindow(), lastHour(snapshot.History, snapshot.Now), measuredSpeed(snapshot.History)
	s.gauge = s.newGauge()
	s.groupHosts()
	s.Taints = s.wantedTaints()
	s.warnOfLoad()
	if s.Pause = s.pause(); s.Pause.Why.Refused() {
		s.warnf("%s", s.Pause.Why.Detail())
	}
	s.compaction = s.newCompaction()
	return s
}

// Take enters a step in the ledger.
func (s *State) Take(step Step) {
	for _, shift := range step {
		if shift.Goal.Urgent() {
			if refusal := s.Fit.Probe(shift.Workload).CPUCeiling(shift.To); refusal.Refused() {
				s.warnf("%s moves for %s, although %s", shift.Workload, shift.Goal, refusal.Detail())
			}
		}
		s.taken++
		if shift.Workload.VM != nil {
			s.hourly.planned++
		}
		if shift.Relocates() {
			s.Ledger.Move(shift.Workload, shift.To)
		} else {
			s.renewed[shift.Workload] = true
		}
	}
}

// planned reports whether the plan has a move of the workload already.
func (s *State) planned(w *cluster.Workload) bool {
	return s.renewed[w] || (!w.Finished && s.Ledger.Moved(w))
}

func (s *State) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *State) blocked(w *cluster.Workload, g move.Goal, problem string, why move.Refusal) move.Blocked {
	return move.Blocked{
		Namespace: w.Namespace.Name, Name: w.Name, Node: w.Node.Name,
		Goal: g, Problem: problem, Reason: why.Reason, Detail: why.Detail(),
	}
}
