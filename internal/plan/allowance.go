package plan

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// compactedAtOnce keeps a change of mind from leaving many nodes half empty.
const compactedAtOnce = 2

// allowance counts what one wave has used of each limit.
type allowance struct {
	snapshot *usage.Cluster
	limits   policy.Limits
	// loadPerNode bounds the Load goal's moves off one node.
	loadPerNode *int
	used        map[slot]int
	// evacuating is set while an evacuation waits for one of KubeVirt's slots.
	evacuating bool
	// probing allows one migration of ours at a time.
	probing bool
	// lastHour counts the migrations that we have started within an hour.
	lastHour int
	// compacting holds the nodes that the wave empties.
	compacting map[*cluster.Node]bool
	// forecast is unset for the wave that would start now.
	forecast bool
}

// slot names one limit.
type slot struct {
	kind            slotKind
	namespace, name string
}

type slotKind int

const (
	policyTotal slotKind = iota
	policyNode
	policyNamespace
	loadNode
	kubeVirtTotal
	kubeVirtNode
	owner
	controlPlane
	budget
	probe
	hourly
)

// claim is a move's need for one place under a limit. A nil limit has no end.
type claim struct {
	slot
	limit *int
}

func newAllowance(state *goal.State) *allowance {
	a := &allowance{snapshot: state.Ledger.Cluster, limits: state.Policy.Limits, probing: state.Pause.Probing, used: map[slot]int{}}
	a.lastHour, a.compacting, a.forecast = state.MigrationsInLastHour(), map[*cluster.Node]bool{}, true
	if load := state.Policy.Goals.Load; load != nil {
		a.loadPerNode = load.PerNode
	}
	return a
}

// yield counts what is under way: our own moves against the policy's limits, and everyone's migrations against KubeVirt's.
func (a *allowance) yield() {
	a.used[slot{kind: hourly}], a.forecast = a.lastHour, false
	for _, r := range a.snapshot.History {
		if r.UnderWay() {
			a.use(a.policyClaims(r.Goal, r.Action, r.Namespace, r.From))
		}
	}
	kubeVirt := a.snapshot.KubeVirt
	for _, flight := range kubeVirt.InFlight {
		a.use(a.kubeVirtClaims(flight.VM.Node))
	}
	for _, flight := range kubeVirt.InFlight {
		overbooked := a.used[slot{kind: kubeVirtTotal}] > kubeVirt.PerCluster || a.used[slot{kind: kubeVirtNode, name: flight.VM.Node.Name}] > kubeVirt.PerNode
		if flight.Evacuation && (flight.Stage == cluster.Queued || (flight.Stage == cluster.Marked && overbooked)) {
			a.evacuating = true
		}
	}
}

func (a *allowance) policyClaims(g move.Goal, action move.Action, namespace, node string) []claim {
	claims := []claim{
		{slot{kind: policyTotal}, a.limits.Total},
		{slot{kind: policyNode, name: node}, a.limits.PerNode},
		{slot{kind: policyNamespace, namespace: namespace}, a.limits.PerNamespace},
	}
	if g == move.Load {
		claims = append(claims, claim{slot{kind: loadNode, name: node}, a.loadPerNode})
	}
	if a.probing && action == move.Migrate {
		claims = append(claims, claim{slot{kind: probe}, new(1)})
	}
	return claims
}

func (a *allowance) kubeVirtClaims(node *cluster.Node) []claim {
	return []claim{
		{slot{kind: kubeVirtTotal}, &a.snapshot.KubeVirt.PerCluster},
		{slot{kind: kubeVirtNode, name: node.Name}, &a.snapshot.KubeVirt.PerNode},
	}
}

func (a *allowance) claims(step goal.Step) []claim {
	var claims []claim
	for _, shift := range step {
		w, namespace := shift.Workload, shift.Workload.Namespace.Name
		claims = append(claims, a.policyClaims(shift.Goal, w.Action(), namespace, shift.From.Name)...)
		if w.VM != nil {
			claims = append(claims, a.kubeVirtClaims(shift.From)...)
			claims = append(claims, claim{slot{kind: hourly}, a.limits.MigrationsPerHour})
			continue
		}
		if w.Finished {
			continue // its going disrupts nothing
		}
		if w.OwnerGroup != nil {
			claims = append(claims, claim{slot{owner, namespace, w.Owner()}, new(1)})
		}
		if w.ControlPlane() != nil {
			claims = append(claims, claim{slot{kind: controlPlane, namespace: namespace}, new(1)})
		}
		for _, b := range w.DrawsOn() {
			claims = append(claims, claim{slot{budget, namespace, b.Name}, new(max(1, b.Allowed))})
		}
	}
	return claims
}

// holds reports whether the wave has room for all of the step.
func (a *allowance) holds(step goal.Step) bool {
	for _, shift := range step {
		switch {
		case a.evacuating && shift.Workload.Action() == move.Migrate,
			shift.Waits && !a.forecast,
			shift.Goal == move.Compact && !a.compacting[shift.From] && len(a.compacting) == compactedAtOnce:
			return false
		}
	}
	wanted := map[slot]int{}
	for _, c := range a.claims(step) {
		if wanted[c.slot]++; c.limit != nil && a.used[c.slot]+wanted[c.slot] > *c.limit {
			return false
		}
	}
	return true
}

func (a *allowance) take(step goal.Step) {
	a.use(a.claims(step))
	for _, shift := range step {
		if shift.Goal == move.Compact {
			a.compacting[shift.From] = true
		}
	}
}

func (a *allowance) use(claims []claim) {
	for _, c := range claims {
		a.used[c.slot]++
	}
}
