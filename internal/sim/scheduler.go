package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// scheduler is the model of kube-scheduler, with its default filters and scores.
type scheduler struct {
	store *store
	// tieBreaker is nil where the first among equal hosts is taken.
	tieBreaker *rand.Rand
}

func newScheduler(st *store, seed uint64) *scheduler {
	s := &scheduler{store: st}
	if seed != 0 {
		s.tieBreaker = rand.New(rand.NewPCG(seed, 0))
	}
	return s
}

// schedule picks a host as the default scheduler would, or nil. It does not preempt.
func (s *scheduler) schedule(p *pod) *host {
	l := s.store.scheduled()
	feasible := slices.DeleteFunc(slices.Clone(s.store.hosts), func(h *host) bool { return h.RefusesPods || s.refusal(p, h, l) != "" })
	if len(feasible) == 0 {
		return nil
	}
	taints := ofHighest(each(feasible, func(h *host) float64 { return float64(p.untolerated(h, corev1.TaintEffectPreferNoSchedule)) }))
	nodes := ofHighest(each(feasible, p.nodePreference))
	pods := stretched(each(feasible, func(h *host) float64 { return l.podPreference(p, h) }))
	spread := s.spreadScores(p, feasible, l)
	total := each(feasible, func(h *host) float64 { return l.resourceScore(p, h) })
	for i := range total {
		total[i] += 3*(maxScore-taints[i]) + 2*(nodes[i]+pods[i]+spread[i])
	}
	var best []*host
	for i, top := 0, slices.Max(total); i < len(total); i++ {
		if total[i] == top {
			best = append(best, feasible[i])
		}
	}
	if s.tieBreaker == nil {
		return best[0]
	}
	return best[s.tieBreaker.IntN(len(best))]
}

// refusal names the scheduler's filter that keeps a pod off a host, and is empty if none does.
func (s *scheduler) refusal(p *pod, h *host, l layout) string {
	return cmp.Or(l.refusal(p, h), l.skewRefusal(p, h, s.store.hosts))
}
