package sim

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const maxScore = 100

func each(hosts []*host, score func(*host) float64) []float64 {
	scores := make([]float64, len(hosts))
	for i, h := range hosts {
		scores[i] = score(h)
	}
	return scores
}

// ofHighest scales scores so that the highest is maxScore.
func ofHighest(scores []float64) []float64 {
	if highest := slices.Max(scores); highest > 0 {
		for i := range scores {
			scores[i] = math.Floor(maxScore * scores[i] / highest)
		}
	}
	return scores
}

// stretched scales scores so that they run from 0 to maxScore.
func stretched(scores []float64) []float64 {
	lowest := slices.Min(scores)
	for i := range scores {
		scores[i] -= lowest
	}
	return ofHighest(scores)
}

// resourceScore is LeastAllocated plus BalancedAllocation.
func (l layout) resourceScore(p *pod, h *host) float64 {
	share := func(name corev1.ResourceName) float64 {
		return float64(l.requested(h, name)+p.requests[name]) / float64(h.allocatable(name))
	}
	cpu, memory := share(corev1.ResourceCPU), share(corev1.ResourceMemory)
	free := math.Floor((math.Floor(maxScore*(1-cpu)) + math.Floor(maxScore*(1-memory))) / 2)
	return free + math.Floor(maxScore*(1-math.Abs(cpu-memory)/2))
}

func (p *pod) nodePreference(h *host) float64 {
	if p.Spec.Affinity == nil || p.Spec.Affinity.NodeAffinity == nil {
		return 0
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(p.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return 0
	}
	return float64(terms.Score(h.node))
}

// podPreference sums the preferred terms between the pod and those near the host, in both directions.
func (l layout) podPreference(p *pod, h *host) float64 {
	var sum int32
	here := placement{p, h}
	for _, at := range l {
		sum += here.liking(at) + at.liking(here)
		for _, term := range at.pod.affinity().RequiredDuringSchedulingIgnoredDuringExecution {
			sum += at.weight(here, corev1.WeightedPodAffinityTerm{Weight: 1, PodAffinityTerm: term})
		}
	}
	return float64(sum)
}

func (a placement) liking(b placement) int32 {
	return a.weight(b, a.pod.affinity().PreferredDuringSchedulingIgnoredDuringExecution...) -
		a.weight(b, a.pod.antiAffinity().PreferredDuringSchedulingIgnoredDuringExecution...)
}

func (a placement) weight(b placement, terms ...corev1.WeightedPodAffinityTerm) (sum int32) {
	for _, term := range terms {
		if a.host.shares(term.PodAffinityTerm.TopologyKey, b.host) && a.pod.names(term.PodAffinityTerm, b.pod) {
			sum += term.Weight
		}
	}
	return sum
}

// softConstraints are the pod's own, or the scheduler's defaults for one of a ReplicaSet, StatefulSet or Service that has none.
func (p *pod) softConstraints() []corev1.TopologySpreadConstraint {
	wl := p.owner
	grouped := wl.Service || wl.replica != nil && (wl.replica.Owner == Deployment || wl.replica.Owner == StatefulSet)
	if len(p.Spec.TopologySpreadConstraints) > 0 || !grouped {
		return p.constraints(corev1.ScheduleAnyway)
	}
	siblings := &metav1.LabelSelector{MatchLabels: map[string]string{"app": wl.Name}}
	if wl.vm != nil {
		siblings.MatchLabels = wl.vm.own()
	}
	return []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelHostname, MaxSkew: 3, LabelSelector: siblings},
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, LabelSelector: siblings},
	}
}

// spreadScores gives 0 to a host that lacks a key of the pod's own constraints.
func (s *scheduler) spreadScores(p *pod, feasible []*host, l layout) []float64 {
	scores := make([]float64, len(feasible))
	own := p.constraints(corev1.ScheduleAnyway)
	judged := slices.DeleteFunc(slices.Clone(feasible), func(h *host) bool { return !h.hasKeys(own) })
	if len(judged) == 0 {
		return scores
	}
	crowding := s.crowding(p, judged, l)
	lowest, highest := slices.Min(crowding), slices.Max(crowding)
	for i, h := range judged {
		score := float64(maxScore)
		if highest > 0 {
			score = math.Floor(maxScore * (highest + lowest - crowding[i]) / highest)
		}
		scores[slices.Index(feasible, h)] = score
	}
	return scores
}

func (s *scheduler) crowding(p *pod, hosts []*host, l layout) []float64 {
	sums := make([]float64, len(hosts))
	for _, c := range p.softConstraints() {
		counts, reachable := l.domains(p, c, s.store.hosts), map[string]bool{}
		for _, h := range hosts {
			reachable[h.node.Labels[c.TopologyKey]] = true
		}
		for i, h := range hosts {
			if h.has(c.TopologyKey) {
				sums[i] += float64(counts[h.node.Labels[c.TopologyKey]])*math.Log(float64(len(reachable)+2)) + float64(c.MaxSkew-1)
			}
		}
	}
	for i := range sums {
		sums[i] = math.Round(sums[i])
	}
	return sums
}
