package placement

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// pursues picks, from a part of the policy, the switch that is this goal's.
func (g placement) pursues(required, preferred bool) bool {
	return (g.required && required) || (!g.required && preferred)
}

func (g placement) taintScopes() (scopes []policy.Scope) {
	for _, part := range g.goals.Taints {
		if g.required {
			scopes = append(scopes, part.Scope)
		}
	}
	return scopes
}

func (g placement) nodeAffinityScopes() (scopes []policy.Scope) {
	for _, part := range g.goals.NodeAffinity {
		if g.pursues(part.Required, part.Preferred) {
			scopes = append(scopes, part.Scope)
		}
	}
	return scopes
}

func (g placement) skewScopes() (scopes []policy.Scope) {
	for _, part := range g.goals.TopologySpread {
		if g.pursues(part.Hard, part.Soft) {
			scopes = append(scopes, part.Scope)
		}
	}
	return scopes
}

func (g placement) antiAffinityScopes() (scopes []policy.Scope) {
	for _, part := range g.goals.AntiAffinity {
		if g.pursues(part.Required, part.Preferred) {
			scopes = append(scopes, part.Scope)
		}
	}
	return scopes
}

// duplicateScopes returns those that spread the replicas of one kind of owner, or of any if the kind is empty.
func (g placement) duplicateScopes(ownerKind string) (scopes []policy.Scope) {
	for _, part := range g.goals.Duplicates {
		if !g.required && (ownerKind == "" || !slices.Contains(part.ExcludeOwnerKinds, ownerKind)) {
			scopes = append(scopes, part.Scope)
		}
	}
	return scopes
}

// workloadRuleScopes has one for each rule with a nodeSelector, so that such a rule needs no goal beside it.
func (g placement) workloadRuleScopes() (scopes []policy.Scope) {
	for i := range g.workloadRules {
		if rule := &g.workloadRules[i]; rule.Nodes != nil {
			scopes = append(scopes, scopeOf(rule))
		}
	}
	return scopes
}

func scopeOf(rule *policy.WorkloadRule) policy.Scope {
	return policy.Scope{Namespaces: rule.Namespaces, Protect: policy.Protections{LocalStorage: true, PVC: true, Priority: new(policy.SystemCritical)}}
}
