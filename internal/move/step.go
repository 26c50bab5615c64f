package move

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// StepID names a step. It follows from the step's moves, so it is the same in every plan that holds them.
type StepID string

// Role is the part that a move plays in a step of two. It is empty for a move that serves its goal by itself.
type Role string

const (
	// MakesRoom frees the room that another VM needs: the second of its step, or one that the scheduler places.
	MakesRoom Role = "MakesRoom"
	// SwapsBack is the second move of a swap: a quieter VM goes to the node that a busier one has left.
	SwapsBack Role = "SwapsBack"
)

// Step is one move, or two that help only together. The second starts only once the
// first has succeeded, and the first is safe by itself, so either may fail.
type Step struct {
	ID    StepID
	Moves []Move
}

// NewStep returns the step of the moves. It derives an id where none is given.
func NewStep(id StepID, moves ...Move) Step {
	if id == "" {
		hash := sha256.New()
		for _, m := range moves {
			fmt.Fprintln(hash, m.Action, m.Namespace, m.Name, m.From, m.To)
		}
		id = StepID(hex.EncodeToString(hash.Sum(nil)[:6]))
	}
	step := Step{ID: id, Moves: slices.Clone(moves)}
	for i := range step.Moves {
		step.Moves[i].Step = id
	}
	return step
}

// Second returns the move that follows the first, or nil.
func (s Step) Second() *Move {
	if len(s.Moves) < 2 {
		return nil
	}
	second := s.Moves[1]
	second.Traits = Traits{} // no record keeps them, and its goal is asked again
	if second.FromFile && second.Role == "" {
		second.Reason = second.OwnReason() // no record keeps the mark either
	}
	second.FromFile = false
	return &second
}

// Record returns the record of a move that has just got under way.
func (m Move) Record(started time.Time) Record {
	r := Record{
		Action: m.Action, Namespace: m.Namespace, Name: m.Name, UID: m.UID, Owner: m.Owner,
		Goal: m.Goal, From: m.From, To: m.To, Reason: m.Reason, Step: m.Step, Room: m.Room, MayReturn: m.Traits.InPlace, Started: started,
	}
	if own := m.OwnReason(); own != m.Reason {
		r.OwnReason = own
	}
	return r
}
