package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// ErrEvictsVM is a saved plan that would stop a VM.
var ErrEvictsVM = errors.New("a VM is never evicted, since that would stop it; its action has to be Migrate")

// maxMoves is more than fit in a file of real moves. Empty ones would take hundreds of times their size in memory.
const maxMoves = 200_000

// ReadMoves returns the moves that are left in a saved plan, in its order.
func ReadMoves(file string, data []byte) ([]move.Move, error) {
	const how = "'virt-rebalancer plan -o json' writes one"
	documents, err := manifest.Parse(file, data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) != 1 || documents[0].Kind != Kind:
		return nil, fmt.Errorf("%s is not one %s; %s", file, Kind, how)
	case documents[0].APIVersion != APIVersion:
		return nil, fmt.Errorf("%s has the apiVersion %q, and this version reads only %s; make the plan again", file, documents[0].APIVersion, APIVersion)
	}
	var counted struct {
		Moves []struct{} `json:"moves"`
	}
	if err := documents[0].Decode(&counted); err == nil && len(counted.Moves) > maxMoves {
		return nil, fmt.Errorf("%s has %d moves, which is over the limit of %d", file, len(counted.Moves), maxMoves)
	}
	var saved struct {
		Moves []move.Move `json:"moves"`
	}
	if err := documents[0].Decode(&saved); err != nil {
		return nil, err
	}
	if saved.Moves == nil {
		return nil, fmt.Errorf("%s has no list of moves; to approve none, leave it empty, as []", file)
	}
	seen := map[workloadKey]bool{}
	for i, m := range saved.Moves {
		err := checkMove(m)
		if err == nil && seen[keyOf(m)] {
			err = errors.New("it moves a second time; keep one of the two")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: moves[%d] (%s/%s): %w", file, i, m.Namespace, m.Name, err)
		}
		seen[keyOf(m)], saved.Moves[i].FromFile = true, true
	}
	return saved.Moves, nil
}

func checkMove(m move.Move) error {
	g := goalsOf(policy.Policy{}).named(m.Goal)
	switch {
	case m.Action != move.Migrate && m.Action != move.Evict:
		return fmt.Errorf("the action must be Migrate or Evict, not %q", m.Action)
	case m.Action == move.Evict && (m.MemoryBytes > 0 || m.Unpinned || strings.HasPrefix(m.Name, "virt-launcher-")):
		return ErrEvictsVM
	case m.Goal == move.Drain:
		return errors.New("it is part of a drain, which 'virt-rebalancer drain' carries out")
	case g == nil:
		return fmt.Errorf("the goal must be one of %v, not %q", Goals(), m.Goal)
	case g.Traits().InPlace && m.Action == move.Migrate:
		return fmt.Errorf("the goal %s is only for pods", m.Goal)
	case m.Role != "" && m.Role != move.MakesRoom && m.Role != move.SwapsBack:
		return fmt.Errorf("the role must be %s or %s, or be left out, not %q", move.MakesRoom, move.SwapsBack, m.Role)
	case m.Namespace == "" || m.Name == "" || m.From == "":
		return errors.New("namespace, name and from are all needed")
	case !g.Traits().InPlace && (m.To == "" || m.To == m.From):
		return errors.New("to has to name another node than from")
	}
	return nil
}
