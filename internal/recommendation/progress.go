package recommendation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// clockSlack allows for creation times, which are cut to the second.
const clockSlack = 2 * time.Second

// pendingIn sorts the moves of an open plan that have not started by whether they are approved.
func pendingIn(p *api.RebalancePlan) (pending plan.Pending) {
	for i, m := range p.Moves {
		switch state := p.StateOf(i); {
		case state.Ended() || state == api.UnderWay:
		case p.Approves(m):
			pending.Approved = append(pending.Approved, m)
		default:
			pending.Recommended = append(pending.Recommended, m)
		}
	}
	return pending
}

// progress is what a cycle has shown of an open plan.
type progress struct {
	moves []api.MoveStatus
	// stale says why one of the moves that wait for approval no longer holds.
	stale string
}

func progressOf(p *api.RebalancePlan, pass *cycle.Pass) (now progress) {
	records := pass.Records()
	for i, m := range p.Moves {
		status := api.MoveStatus{Name: m.Workload(), State: api.Waiting}
		if p.Approves(m) {
			status.State = api.Approved
		}
		record, tried := recordOf(m, p.CreationTimestamp.Time, records)
		skip := slices.IndexFunc(pass.Plan.Skipped, func(s plan.Skip) bool { return s.Move.Same(m) })
		switch {
		case p.StateOf(i).Ended():
			status = p.Status.Moves[i]
		case tried:
			status.State, status.Detail = cmp.Or(api.MoveState(record.Result), api.UnderWay), record.Detail
		case p.StateOf(i) == api.UnderWay:
			status.State, status.Detail = api.MoveState(move.Failed), "its record was lost before it ended"
		case skip < 0:
		case pass.Plan.Skipped[skip].Reason.Passes():
			status.Detail = string(pass.Plan.Skipped[skip].Reason) // the detail may count down, and so change in every cycle
		case status.State == api.Approved:
			status.State, status.Detail = api.MoveState(move.Skipped), pass.Plan.Skipped[skip].Detail
		default:
			now.stale = fmt.Sprintf("the move of %s no longer holds: %s", m.Workload(), pass.Plan.Skipped[skip].Detail)
		}
		now.moves = append(now.moves, status)
	}
	return now
}

// recordOf finds the try that a move has had since its plan was made.
func recordOf(m move.Move, since time.Time, records []move.Record) (move.Record, bool) {
	for _, r := range slices.Backward(records) {
		if r.Step == m.Step && r.Namespace == m.Namespace && r.Name == m.Name && r.Started.After(since.Add(-clockSlack)) {
			return r, true
		}
	}
	return move.Record{}, false
}

func (p progress) count(which func(api.MoveState) bool) int {
	return len(slices.DeleteFunc(slices.Clone(p.moves), func(m api.MoveStatus) bool { return !which(m.State) }))
}

func (p progress) phase() api.Phase {
	switch {
	case p.count(func(s api.MoveState) bool { return s == api.Approved || s == api.UnderWay }) > 0:
		return api.Running
	case p.count(api.MoveState.Ended) == len(p.moves):
		return api.Finished
	}
	return api.Pending
}

// status keeps the time of the last one unless the phase changes.
func (p progress) status(last api.PlanStatus, phase api.Phase, message string, now time.Time) api.PlanStatus {
	status := api.PlanStatus{
		Phase: phase, Since: last.Since, Message: message, Moves: p.moves,
		Progress: fmt.Sprintf("%d/%d", p.count(api.MoveState.Ended), len(p.moves)),
	}
	if phase != last.Phase {
		status.Since = metav1.NewTime(now)
	}
	return status
}

// recommended returns as many whole steps of those that wait for approval as an object holds, in the order of their waves.
func recommended(p *plan.Plan) []move.Move {
	held, size := map[move.StepID]bool{}, 0
	for _, step := range p.Steps {
		if step.Moves[0].Mode != move.Manual {
			continue
		}
		if size += len(step.Moves); size > api.MostMoves {
			break
		}
		held[step.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Moves), func(m move.Move) bool { return !held[m.Step] })
}

// within reports whether each of the moves is among the others.
func within(moves, others []move.Move) bool {
	return !slices.ContainsFunc(moves, func(m move.Move) bool { return !slices.ContainsFunc(others, m.Same) })
}
