package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

var advice = map[move.Reason]string{
	move.NotMigratable:     "change what the detail names, such as a ReadWriteOnce disk or a host device",
	move.NotRunning:        "only what is running can move",
	move.Busy:              "wait for what it is doing to end, unless the detail says what to do",
	move.AboutToBeDeleted:  "nothing: its replacement is placed afresh",
	move.TooDirty:          "wait until it writes less, or allow auto-converge or more bandwidth in a MigrationPolicy",
	move.Held:              "remove the annotation, or whatever else the detail names",
	move.OutOfScope:        "give the policy a goal for it, or widen its namespaces and selectors, or --namespace and --selector",
	move.Protected:         "lift that protection in the policy",
	move.CoolingDown:       "wait, or shorten the policy's cooldown",
	move.BackingOff:        "mend what made the last move fail, and wait for the next try",
	move.BudgetSpent:       "add a Ready replica, or loosen the PodDisruptionBudget",
	move.OwnerDisrupted:    "wait for the pod that the detail names, and mend or delete it if it does not get Ready",
	move.QuotaExceeded:     "raise the namespace's quota, which has to hold a second pod during the move",
	move.LimitReached:      "raise that limit",
	move.DailyBudgetSpent:  "wait, or raise the workload rule's migrationsPerDay",
	move.Paused:            "run 'virt-rebalancer resume'",
	move.UnderMaintenance:  "let 'virt-rebalancer maintain' end, or call it off with --abort",
	move.NotAutomatic:      "approve its move, or set its mode to Automatic",
	move.WorkloadRule:      "label another node to match the workload rule, or widen its nodeSelector",
	move.StepBroken:        "make the plan again",
	move.HostsFailing:      "bring the lost hosts back, or wait",
	move.MigrationsFailing: "find out why migrations fail: 'kubectl get vmim -A' lists them",
	move.OutsideWindow:     "wait for the next time window, or widen the schedule",
	move.HourlyBudgetSpent: "wait, or raise the policy's hourly budget",

	move.NoLongerPending: "make the plan again",

	move.AwaitsScheduler:  "wait, or read the Events of its pod",
	move.AwaitsAutoscaler: "wait for the new node",
	move.SearchCutShort:   "add a node, or move some VMs yourself",

	move.FailoverAtRisk:        "add a node, or lower the policy's failover.count",
	move.NodeUnavailable:       "uncordon or mend a node, or let the policy select it",
	move.NodeSelectorMismatch:  "label another node to match, or loosen its node selector or affinity",
	move.UnsafeEvacuation:      "give the VM a node selector for hosts with its CPU, or set KubeVirt's nodeDrainTaintKey back to its default",
	move.CPUMismatch:           "add a host with a matching CPU, or restart the VM with a CPU model that more hosts have",
	move.UntoleratedTaint:      "remove the taint, or tolerate it",
	move.VolumeUnreachable:     "use storage that other nodes can reach",
	move.TooManyVolumes:        "add a node, or raise the CSI driver's limit on volumes",
	move.NotPinnable:           "give each node a hostname label of its own",
	move.InsufficientResources: "free some requests on another node, or add a node",
	move.PreemptionRisk:        "make room for it twice over on one node, or lower its priority",
	move.HostPortTaken:         "free the host port on another node",
	move.PodAffinity:           "loosen its required pod affinity",
	move.PodAntiAffinity:       "add a node, or loosen the required anti-affinity",
	move.TopologySkew:          "add room in an emptier domain, or raise maxSkew",
	move.AboveCeiling:          "add a node, or raise the policy's ceilings",
	move.PlacementRule:         "label another node to match, or loosen the policy's placement rules",
	move.NodeAvoided:           "wait for the node's upgrade or removal, or take its PreferNoSchedule taint off",

	move.NoBetterNode:     "add a node that it may use",
	move.WorsensPlacement: "add a node in another domain, or loosen the rule or spread that ranks higher",
	move.WouldReturn:      "keep the scheduler off this node with soft taints or an affinity; after a recent move, wait",
	move.LandingUnknown:   "describe its scheduler in the policy's schedulers, if it scores nodes as the default one does",
	move.LoadUnknown:      "mend the node's metrics: 'virt-rebalancer doctor' checks each series",
	move.Settling:         "wait until the readings show the last move",
	move.TargetTooHot:     "add a node, or raise the policy's thresholds",
	move.TooLargeToHelp:   "add a larger host, or split the workload",
	move.GainTooSmall:     "lower the policy's least gain, or make it more eager",
}

// remediesFor covers what stands in a goal's way, what restrains the workload and, if it only lacks a node, what is against each.
func remediesFor(e *Explanation) []Remedy {
	remedies := []Remedy{}
	add := func(reason move.Reason) {
		if remedy := (Remedy{reason, advice[reason]}); remedy.Advice != "" && !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	if e.Subject.Kind != OfNode && len(e.Moves) > 0 {
		return remedies
	}
	for _, r := range e.Restraints {
		add(r.Reason)
	}
	for _, v := range e.Goals {
		for _, b := range v.Blocked {
			add(b.Reason)
		}
	}
	if len(e.Restraints)+len(e.Destinations) == 0 && e.DestinationsFor != "" {
		for _, o := range e.Against {
			add(o.Reason)
		}
	}
	return remedies
}
