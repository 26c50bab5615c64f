package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func scoreEach(nodes []*cluster.Node, score func(*cluster.Node) float64) []float64 {
	scores := make([]float64, len(nodes))
	for i, n := range nodes {
		scores[i] = score(n)
	}
	return scores
}

// ofHighest scales scores so that the highest is topScore.
func ofHighest(scores []float64) []float64 {
	if highest := slices.Max(scores); highest > 0 {
		for i := range scores {
			scores[i] = math.Floor(topScore * scores[i] / highest)
		}
	}
	return scores
}

func softTaints(p *Probe, n *cluster.Node, ours []wellknown.SoftTaint) (count float64) {
	if p.checker.Objections(p.workload.Requirements, n).Any(Avoided) {
		for i := range n.Object.Spec.Taints {
			if taint := &n.Object.Spec.Taints[i]; discouraging(taint) && !tolerates(p.workload.Requirements, taint) {
				count++
			}
		}
	}
	if p.checker.Emptying(n) == Compacted && !n.HasSoftTaint(wellknown.Compacting) {
		ours = append(slices.Clip(ours), wellknown.Compacting)
	}
	for _, key := range ours {
		if !tolerates(p.workload.Requirements, &corev1.Taint{Key: string(key), Value: "true", Effect: corev1.TaintEffectPreferNoSchedule}) {
			count++
		}
	}
	return count
}

// resourceScore is NodeResourcesFit plus NodeResourcesBalancedAllocation.
func resourceScore(p *Probe, n *cluster.Node) float64 {
	left := func(r cluster.Resource, less int64) float64 {
		return max(0, float64(p.free(n, r)-less)/float64(max(1, n.Allocatable(r))))
	}
	scheduler, asked := p.workload.Scheduler, p.workload.Requests
	cpu, memory := left(cluster.CPU, asked.Of(cluster.CPU)), left(cluster.Memory, asked.Of(cluster.Memory))
	room, balance := (cpu+memory)/2, 1-math.Abs(cpu-memory)/2
	if scheduler.Scoring == policy.MostAllocated {
		room = 1 - room
	}
	if scheduler.ScoresChangeOfBalance {
		before := 1 - math.Abs(left(cluster.CPU, 0)-left(cluster.Memory, 0))/2
		balance = (1.5 + balance - before) / 2
	}
	return topScore * (scheduler.FitWeight*room + scheduler.BalanceWeight*balance)
}

// podAffinityScores is InterPodAffinity, in which another pod's required affinity weighs 1.
func podAffinityScores(p *Probe, nodes []*cluster.Node) []float64 {
	scores := make([]float64, len(nodes))
	add := func(terms []neighbours, sign int) {
		for _, nb := range terms {
			for i, n := range nodes {
				count := nb.present(n)
				if nb.Declares && !nb.Term.Required {
					scores[i] += float64(sign * nb.Term.Weight * count.Members)
				}
				if nb.Member {
					scores[i] += float64(sign * max(1, nb.Term.Weight) * count.Declaring)
				}
			}
		}
	}
	add(p.neighbours(cluster.Affinity, true), +1)
	add(p.neighbours(cluster.Affinity, false), +1)
	add(p.neighbours(cluster.AntiAffinity, false), -1)
	lowest := slices.Min(scores)
	for i := range scores {
		scores[i] -= lowest
	}
	return ofHighest(scores)
}

// spreadScores is PodTopologySpread. A node that lacks a key of the pod's own constraints scores nothing.
func spreadScores(p *Probe, nodes []*cluster.Node) []float64 {
	soft := p.constraints(false)
	keyed := slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return !hasKeys(n, soft) })
	crowding := make([]float64, len(p.ledger.Nodes))
	for _, ref := range soft {
		addCrowding(crowding, keyed, ref.Term.Topology, p.countMembers(ref, soft, true).members, ref.Term.MaxSkew)
	}
	if w := p.workload; w.IsReplica() && len(w.SpreadConstraints()) == 0 && w.Scheduler.DefaultingType != policy.ListDefaulting {
		addCrowding(crowding, keyed, p.ledger.Hosts, siblings(p, p.ledger.Hosts), defaultHostSkew)
		addCrowding(crowding, keyed, p.ledger.Zones, siblings(p, p.ledger.Zones), defaultZoneSkew)
	}
	lowest, highest := math.Inf(1), 0.0
	for _, n := range keyed {
		crowding[n.Index] = math.Round(crowding[n.Index])
		lowest, highest = min(lowest, crowding[n.Index]), max(highest, crowding[n.Index])
	}
	return scoreEach(nodes, func(n *cluster.Node) float64 {
		switch {
		case !hasKeys(n, soft):
			return 0
		case highest == 0:
			return topScore
		}
		return math.Floor(topScore * (highest + lowest - crowding[n.Index]) / highest)
	})
}

func siblings(p *Probe, topology *cluster.Topology) map[cluster.Domain]int {
	counts := map[cluster.Domain]int{}
	for _, w := range p.workload.OwnerGroup.Members {
		if w != p.workload {
			counts[topology.Of(p.ledger.AssumedNode(w))]++
		}
	}
	return counts
}

func addCrowding(crowding []float64, nodes []*cluster.Node, topology *cluster.Topology, members map[cluster.Domain]int, maxSkew int) {
	seen, domains := make([]bool, len(topology.Names)+1), 0
	for _, n := range nodes {
		if i := topology.Of(n) - cluster.NoDomain; !seen[i] {
			seen[i], domains = true, domains+1
		}
	}
	weight := math.Log(float64(domains + 2))
	for _, n := range nodes {
		if domain := topology.Of(n); domain != cluster.NoDomain {
			crowding[n.Index] += float64(members[domain])*weight + float64(maxSkew-1)
		}
	}
}
