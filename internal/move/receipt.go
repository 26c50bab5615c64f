package move

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// HostLoad is the share of a host's CPU and memory in use, over the short window.
type HostLoad struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
}

// Loads are those of a move's two hosts.
type Loads struct {
	From HostLoad `json:"from"`
	To   HostLoad `json:"to"`
}

// Prediction is what the planner knew and expected of a move.
type Prediction struct {
	// Made is the time of the plan. The moves of a wave share it.
	Made time.Time `json:"made"`
	// Known is set if both hosts' load was. After counts all moves of the wave.
	Known  bool  `json:"known,omitempty"`
	Before Loads `json:"before,omitzero"`
	After  Loads `json:"after,omitzero"`
	// CPUDelay is the seconds that the VM's vCPUs together waited in a second. It is 0 if unknown.
	CPUDelay float64 `json:"cpuDelay,omitempty"`
	// UsedBytes is the VM's memory in use, if measured, and DirtyRate the bytes of it that changed in a second.
	UsedBytes int64 `json:"usedBytes,omitempty"`
	DirtyRate int64 `json:"dirtyRate,omitempty"`
	// Throttled is set if KubeVirt limits the migration's speed, which then says little about the network's.
	Throttled bool `json:"throttled,omitempty"`
}

// Receipt is what was measured once a move had settled. What could not be measured is left out.
type Receipt struct {
	Measured time.Time `json:"measured"`
	Loads    *Loads    `json:"loads,omitempty"`
	CPUDelay *float64  `json:"cpuDelay,omitempty"`
	// Seconds is the migration's length as KubeVirt reports it.
	Seconds *float64 `json:"seconds,omitempty"`
	// LaterMoves counts our moves to or from either host that the prediction could not know of.
	LaterMoves int `json:"laterMoves,omitempty"`
}

// Rounded drops the digits that are noise, and would only fill the history.
func Rounded(reading float64) float64 { return math.Round(reading*1e4) / 1e4 }

// DescribeReceipt puts the prediction and the receipt into words. The record must have a receipt.
func (r Record) DescribeReceipt() string {
	p, got := r.Prediction, r.Receipt
	parts := []string{fmt.Sprintf("The move from %s to %s has settled", r.From, r.Landed)}
	if p.Known && got.Loads != nil {
		parts = append(parts, describeHost(r.From, p.Before.From, p.After.From, got.Loads.From), describeHost(r.To, p.Before.To, p.After.To, got.Loads.To))
	} else {
		parts = append(parts, "The hosts' load cannot be compared with a prediction")
	}
	if got.CPUDelay != nil && max(p.CPUDelay, *got.CPUDelay) > 0 {
		parts = append(parts, fmt.Sprintf("vCPU delay was %.0f ms/s, is %.0f ms/s", 1000*p.CPUDelay, 1000**got.CPUDelay))
	}
	if got.Seconds != nil {
		parts = append(parts, fmt.Sprintf("The migration took %.0f s", *got.Seconds))
	}
	if got.LaterMoves > 0 {
		parts = append(parts, fmt.Sprintf("Later moves to or from these hosts: %d", got.LaterMoves))
	}
	return strings.Join(parts, ". ") + "."
}

func describeHost(name string, before, predicted, measured HostLoad) string {
	return fmt.Sprintf("%s: CPU was %.0f%%, predicted %.0f%%, is %.0f%%; memory was %.0f%%, predicted %.0f%%, is %.0f%%", name,
		100*before.CPU, 100*predicted.CPU, 100*measured.CPU, 100*before.Memory, 100*predicted.Memory, 100*measured.Memory)
}
