package config

import (
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// base is the value of a RebalancePolicy's key of that name: what the files are laid over.
type base string

const (
	builtInBase base = "BuiltIn"
	emptyBase   base = "Empty"
)

// basisOf returns the base that a document states, if any, and whether it sets goals.
func basisOf(d document) (stated base, setsGoals bool) {
	switch d.Kind {
	case schedulerPolicyKind, schedulerConfigKind:
		return "", false
	case rebalancePolicyKind:
	default:
		return "", true
	}
	var file struct {
		Base  base      `json:"base"`
		Goals *struct{} `json:"goals"`
	}
	if d.Decode(&file) != nil {
		return emptyBase, true // its reader names the fault
	}
	if file.Base == "" && isView(d.JSON) {
		file.Base = emptyBase
	}
	return file.Base, file.Goals != nil
}

// viewKeys are those that View has always written, from before there was a key base.
var viewKeys = strings.Fields("goals mode managementState interval limits.perPlan limits.planningTime " +
	"ceilings.cpuPercent ceilings.memoryPercent cooldown.base cooldown.max cooldown.window " +
	"cost.bytesPerSecond cost.gainPercentPerGiB loadHistory.short loadHistory.long")

// isView reports whether a RebalancePolicy spells out every default, as View does and no person would.
func isView(data []byte) bool {
	top := fields(data)
	return !slices.ContainsFunc(viewKeys, func(path string) bool {
		section, key, nested := strings.Cut(path, ".")
		return !top.has(section) || nested && !fields(top[section]).has(key)
	})
}

// startFor returns what the documents are laid over. The last one that states a base decides. If none does
// and none sets goals, they are adjustments to the built-in policy, and not a request to do nothing.
//
// unaware is a RebalancePolicy whose goals drop the built-in policy, where no document says that this is meant.
func startFor(documents []document) (start policy.Policy, unaware *document) {
	var last base
	var builtInSeen, goalsFirst, foreignGoals bool
	for i, d := range documents {
		stated, setsGoals := basisOf(d)
		if stated != "" {
			last, builtInSeen = stated, builtInSeen || stated == builtInBase
		}
		goalsFirst = goalsFirst || setsGoals && !builtInSeen
		foreignGoals = foreignGoals || setsGoals && d.Kind != rebalancePolicyKind
		if setsGoals && unaware == nil {
			unaware = &documents[i]
		}
	}
	switch {
	case last != emptyBase && !goalsFirst:
		return policy.Default(), nil
	case last == builtInBase:
		// A file that is laid over another's goals, such as the cluster's KubeDescheduler's, must not add to them unasked.
		return policy.Safeguards(), nil
	case last == emptyBase || foreignGoals:
		return policy.Base(), nil
	}
	return policy.Base(), unaware
}

// droppedFrom warns of what the merged policy lacks of the built-in one.
func droppedFrom(p policy.Policy, d document) []string {
	var dropped []string
	builtIn := policy.Default()
	excluded := slices.DeleteFunc(builtIn.Namespaces.Exclude, func(name string) bool { return !p.Namespaces.Allows(name) })
	if len(excluded) > 0 {
		dropped = append(dropped, "its excluded namespaces ("+strings.Join(excluded, ", ")+")")
	}
	if p.Limits.Total == nil || p.Limits.PerNode == nil {
		dropped = append(dropped, "its limits on a wave")
	}
	f := findings{document: d.Document}
	f.warn("base", "is not set, so a file with goals drops the built-in policy: "+strings.Join(append(dropped, "its goals"), ", ")+
		"; write base: BuiltIn to keep them, or base: Empty if this is meant")
	return f.warnings
}
