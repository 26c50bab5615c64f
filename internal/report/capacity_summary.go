package report

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
)

// summary gives the answers in a sentence each, for a reader who wants no table.
func (c *Capacity) summary() []string {
	lines := []string{c.lossSummary()}
	if c.Failover != nil {
		lines = append(lines, c.failoverSummary())
	}
	if len(c.Admissions) > 0 {
		moves := 0
		for _, room := range c.Admissions {
			moves += room.Moves
		}
		lines = append(lines, fmt.Sprintf("%s would make room for %s.", count(moves, "migration"), count(len(c.Admissions), "waiting VM")))
	}
	return append(lines, c.hostSummary())
}

func (c *Capacity) lossSummary() string {
	var short, pinned, fatal int
	for _, l := range c.Hosts {
		short, pinned, fatal = short+min(1, len(l.Stranded)-l.Pinned()), pinned+l.Pinned(), fatal+min(1, l.Down())
	}
	var parts []string
	if short > 0 {
		parts = append(parts, fmt.Sprintf("VMs lack room in %d of %s", short, count(len(c.Hosts), "case")))
	}
	if fatal > 0 {
		parts = append(parts, fmt.Sprintf("a hosted cluster goes down in %d of %s", fatal, count(len(c.Hosts), "case")))
	}
	text := "If one host fails, the others have room for its VMs."
	if len(parts) > 0 {
		text = "If one host fails, " + strings.Join(parts, ", and ") + "."
	}
	if pinned > 0 {
		text += fmt.Sprintf(" No room helps %s pinned to one host.", count(pinned, "VM"))
	}
	return text
}

func (c *Capacity) failoverSummary() string {
	f, place := c.Failover, "host"
	if f.TopologyKey != "" {
		place = path.Base(f.TopologyKey)
	}
	lead := "Failover for " + count(f.Count, place)
	switch {
	case f.HasRoom && c.failoverWillLack():
		return lead + " holds, but not once the VMs that need room have it."
	case f.HasRoom:
		return lead + " holds."
	case f.Worst == "":
		return lead + " cannot be proved."
	case f.Restorable:
		return fmt.Sprintf("%s does not hold, and %s would restore it.", lead, count(f.Moves, "migration"))
	}
	return fmt.Sprintf("%s does not hold: after the loss of %s, %s would have no room.", lead, f.Worst, count(f.StrandedVMs, "VM"))
}

func (c *Capacity) failoverWillLack() bool {
	return slices.ContainsFunc(c.Growth, func(g capacity.Growth) bool { return g.ForFailover }) ||
		slices.ContainsFunc(c.Unmet, func(u capacity.Unmet) bool { return u.Need == capacity.FailoverRoom })
}

func (c *Capacity) hostSummary() string {
	add := 0
	for _, g := range c.Growth {
		add += g.Add
	}
	text := "No host needs adding, and none could go."
	switch {
	case add > 0:
		text = "Add " + count(add, "host") + "."
	case len(c.Spare) > 0 && c.Failover == nil:
		text = count(len(c.Spare), "host") + " could go, if no room is kept for a failure: the policy has no failover."
	case len(c.Spare) > 0:
		text = count(len(c.Spare), "host") + " could go."
	case len(c.Unmet) > 0:
		text = "No host could go."
	}
	if len(c.Unmet) > 0 {
		text += " No new host of the present kinds would meet " + count(len(c.Unmet), "need") + "."
	}
	return text
}
