package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// HistoryFilter narrows a history. An empty field allows all.
type HistoryFilter struct {
	// Namespace also keeps other namespaces' workloads out of the reasons.
	Namespace string `json:"namespace,omitempty"`
	// VM is NAME or NAMESPACE/NAME.
	VM   string `json:"vm,omitempty"`
	Node string `json:"node,omitempty"`
}

func (f HistoryFilter) allows(r move.Record) bool {
	return (f.Namespace == "" || f.Namespace == r.Namespace) &&
		(f.VM == "" || r.Action == move.Migrate && (f.VM == r.Name || f.VM == r.Namespace+"/"+r.Name)) &&
		(f.Node == "" || slices.Contains([]string{r.From, r.To, r.Landed}, f.Node))
}

// History is what moved within a span of time.
type History struct {
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Created    time.Time     `json:"created"`
	Since      time.Time     `json:"since"`
	Filter     HistoryFilter `json:"filter,omitzero"`
	// Moves are oldest first.
	Moves    []PastMove `json:"moves"`
	Warnings []string   `json:"warnings"`
	// Cluster is for the page.
	Cluster string `json:"-"`
}

// Measurement says whether a move's gain is known.
type Measurement string

// Only a move that has succeeded has one.
const (
	Measured     Measurement = "Measured"
	NotYet       Measurement = "NotYet"
	Unmeasurable Measurement = "Unmeasurable"
)

// PastMove is one move, and what came of it.
type PastMove struct {
	Action    move.Action `json:"action"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	From      string      `json:"from"`
	To        string      `json:"to"`
	Landed    string      `json:"landed,omitempty"`
	Goal      move.Goal   `json:"goal"`
	Reason    string      `json:"reason,omitempty"`
	Migration string      `json:"migration,omitempty"`
	Result    move.Result `json:"result"`
	Detail    string      `json:"detail,omitempty"`
	Started   time.Time   `json:"started"`
	Ended     time.Time   `json:"ended,omitzero"`
	// Seconds is how long it took, if that is known.
	Seconds     *float64        `json:"seconds,omitempty"`
	Measurement Measurement     `json:"measurement,omitempty"`
	Prediction  move.Prediction `json:"prediction,omitzero"`
	Receipt     *move.Receipt   `json:"receipt,omitempty"`
}

// OfPast describes the moves that were under way at any time in the last span.
func OfPast(past history.Past, span time.Duration, filter HistoryFilter) *History {
	now := past.Now.UTC().Truncate(time.Second)
	h := &History{
		APIVersion: plan.APIVersion, Kind: "History", Created: now, Since: now.Add(-span),
		Filter: filter, Moves: []PastMove{}, Warnings: list(past.Warnings),
	}
	for _, r := range past.Records {
		if filter.allows(r) && (r.UnderWay() || !r.Started.Before(h.Since) || !r.Ended.Before(h.Since)) {
			h.Moves = append(h.Moves, pastMove(r, filter.Namespace != ""))
		}
	}
	if span > cycle.MinRetention && (past.Oldest.IsZero() || past.Oldest.After(h.Since)) {
		warning := fmt.Sprintf("--since reaches past what is kept: moves are kept for %s, or for the policy's cooldown.window if that is longer", brief(cycle.MinRetention))
		if !past.Oldest.IsZero() {
			warning += "; the oldest on record is from " + minute(past.Oldest) + " UTC"
		}
		h.Warnings = append(h.Warnings, warning)
	}
	return h
}

func pastMove(r move.Record, forTenant bool) PastMove {
	m := PastMove{
		Action: r.Action, Namespace: r.Namespace, Name: r.Name, From: r.From, To: r.To, Landed: r.Landed,
		Goal: r.Goal, Reason: r.Reason, Migration: r.Migration, Result: cmp.Or(r.Result, underWay), Detail: r.Detail,
		Started: r.Started, Ended: r.Ended, Measurement: measurementOf(r), Prediction: r.Prediction, Receipt: r.Receipt,
	}
	if forTenant {
		m.Reason = cmp.Or(r.OwnReason, r.Reason)
	}
	// The record's end is when somebody noticed it, so KubeVirt's own figure goes first.
	if r.Receipt != nil && r.Receipt.Seconds != nil {
		m.Seconds = r.Receipt.Seconds
	} else if !r.Ended.IsZero() {
		m.Seconds = new(max(0, r.Ended.Sub(r.Started)).Round(time.Second).Seconds())
	}
	return m
}

func measurementOf(r move.Record) Measurement {
	switch {
	case r.Result != move.Succeeded:
		return ""
	case !r.Prediction.Known:
		return Unmeasurable
	case r.Receipt == nil:
		return NotYet
	case r.Receipt.Loads == nil:
		return Unmeasurable
	}
	return Measured
}
