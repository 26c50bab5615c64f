package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var modeNotes = map[Mode]string{
	Preview:    "Nothing was changed.",
	DryRun:     "Nothing was changed: this is a dry run.",
	Predictive: "Nothing was changed: the mode is Predictive.",
	Manual:     "Nothing was changed: the mode is Manual.",
	Paused:     "Nothing was changed: balancing is paused.",
	Unmanaged:  "Nothing was changed: the policy is Unmanaged.",
	Refused:    "Nothing was changed: it could not finish.",
	Removed:    "Nothing was moved: the policy is Removed.",
}

// summary is the one line for those who read no other.
func (d *Document) summary() string {
	parts := append([]string{d.moveSummary()}, d.campaignSummary()...)
	if n := len(slices.DeleteFunc(slices.Concat(d.Moves, d.Remaining), func(m Move) bool { return m.Mode != move.Manual })); n > 0 {
		parts = append(parts, fmt.Sprintf("%d only with approval", n))
	}
	if len(d.Adopted) > 0 {
		parts = append(parts, fmt.Sprintf("%d adopted", len(d.Adopted)))
	}
	if len(d.NotStarted) > 0 {
		parts = append(parts, fmt.Sprintf("%d not started", len(d.NotStarted)))
	}
	if len(d.Remaining) > 0 {
		parts = append(parts, fmt.Sprintf("%d still to do", len(d.Remaining)))
	}
	parts = append(parts, d.roomSummary()...)
	var hotBefore, hotAfter int
	for _, n := range d.Nodes {
		if n.Class == threshold.Hot {
			hotBefore++
		}
		if n.ClassAfter == threshold.Hot {
			hotAfter++
		}
	}
	if hotBefore+hotAfter > 0 {
		parts = append(parts, fmt.Sprintf("hot nodes %d → %d of %d", hotBefore, hotAfter, len(d.Nodes)))
	}
	if n := len(slices.DeleteFunc(slices.Clone(d.Nodes), func(n plan.Node) bool { return !n.Saturated && !n.ShortOfMemory })); n > 0 {
		parts = append(parts, "contention on "+count(n, "node"))
	}
	if n := len(d.Emptied); n > 0 && d.emptyNow() {
		parts = append(parts, count(n, "node")+" emptied")
	} else if n > 0 {
		parts = append(parts, count(n, "node")+" can go")
	}
	if len(d.Blocked) > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked", len(d.Blocked)))
	}
	return strings.TrimSpace(strings.Join(parts, "; ") + ". " + modeNotes[d.Mode])
}

// roomSummary counts a VM only if all the moves that it needs are there, and have succeeded if they were made.
func (d *Document) roomSummary() []string {
	needed, made := map[move.Room]int{}, map[move.Room]int{}
	for _, m := range d.Moves {
		if room := m.Room; room.Name != "" && (d.Mode != Automatic || m.Result == move.Succeeded) {
			room.Moves = 0 // each later plan counts only those that are left
			needed[room], made[room] = max(needed[room], m.Room.Moves), made[room]+1
		}
	}
	served := map[[2]string]bool{}
	for room, moves := range made {
		if moves >= needed[room] {
			served[[2]string{room.Namespace, room.Name}] = true
		}
	}
	if len(served) == 0 {
		return nil
	}
	return []string{"room for " + count(len(served), "waiting VM")}
}

func (d *Document) moveSummary() string {
	if len(d.Moves) == 0 {
		return "No moves"
	}
	actions, results := map[move.Action]int{}, map[move.Result]int{}
	for _, m := range d.Moves {
		actions[m.Action]++
		results[m.Result]++
	}
	text := describeActions(actions) + " in " + count(d.Moves[len(d.Moves)-1].Wave, "wave")
	if d.Mode != Automatic {
		return text
	}
	return text + ": " + describeResults(results)
}

func describeActions(actions map[move.Action]int) string {
	var kinds []string
	if n := actions[move.Migrate]; n > 0 {
		kinds = append(kinds, count(n, "migration"))
	}
	if n := actions[move.Evict]; n > 0 {
		kinds = append(kinds, count(n, "eviction"))
	}
	return strings.Join(kinds, " and ")
}

func describeResults(results map[move.Result]int) string {
	var states []string
	note := func(n int, state string) {
		if n > 0 {
			states = append(states, fmt.Sprintf("%d %s", n, state))
		}
	}
	failed := 0
	for result, n := range results {
		if !slices.Contains([]move.Result{move.Succeeded, move.Skipped, underWay}, result) {
			failed += n
		}
	}
	note(results[move.Succeeded], "succeeded")
	note(failed, "failed")
	note(results[move.Skipped], "skipped")
	note(results[underWay], "under way")
	return strings.Join(states, ", ")
}
