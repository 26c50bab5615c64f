package replay

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

const (
	// tolerance is how far above the cluster's mean a host's load is not yet in excess.
	tolerance    = 0.1
	repeatWithin = time.Hour
	// scoreStep is well below the shortest migration, so that a slow one shows in the scores.
	scoreStep = 5 * time.Second
	// maxPoints gives a day a point every five minutes.
	maxPoints = 288
)

// Run is how one contender fared. It is judged by true load, not by readings.
type Run struct {
	Policy     string  `json:"policy"`
	Migrations int     `json:"migrations"`
	GiBMoved   float64 `json:"gibMoved"`
	// ExcessLoad is the mean over time of the sum over hosts of the points of demand above the cluster's mean + 10.
	ExcessLoad float64 `json:"excessLoad"`
	// UnservedCPU is the share of demand beyond the hosts' capacity.
	UnservedCPU float64 `json:"unservedCPU"`
	// RepeatMoves counts the moves of a VM within an hour of its last.
	RepeatMoves int    `json:"repeatMoves"`
	Series      Series `json:"-"`
	// Breaches are the promises that the run broke.
	Breaches []string `json:"breaches,omitempty"`
}

// Series is the CPU demand on the hottest host, and the hosts' mean, as fractions of 1. Each value is the mean over one Step.
type Series struct {
	Step          time.Duration
	Hottest, Mean []float64
}

func score(name string, w *sim.World, length time.Duration) Run {
	r := Run{Policy: name}
	r.scoreMoves(w.Migrated())
	r.scoreLoad(w.DemandAt, length)
	for _, breach := range w.Breaches() {
		r.Breaches = append(r.Breaches, breach.String())
	}
	return r
}

func (r *Run) scoreMoves(moves []sim.Migrated) {
	lastEnd := map[types.NamespacedName]time.Duration{}
	for _, m := range moves {
		r.Migrations++
		r.GiBMoved += m.GiB
		if last, moved := lastEnd[m.VM]; moved && m.Started-last <= repeatWithin {
			r.RepeatMoves++
		}
		lastEnd[m.VM] = m.Ended
	}
}

func (r *Run) scoreLoad(demandAt func(time.Duration) []sim.Demand, length time.Duration) {
	r.Series.Step = (length/maxPoints + time.Minute - 1).Truncate(time.Minute)
	var whole tally
	for from := time.Duration(0); from < length; from += r.Series.Step {
		var part tally
		for at := from; at < min(from+r.Series.Step, length); at += scoreStep {
			hosts := demandAt(at)
			part.add(hosts)
			whole.add(hosts)
		}
		r.Series.Hottest = append(r.Series.Hottest, part.hottest/part.instants)
		r.Series.Mean = append(r.Series.Mean, part.mean/part.instants)
	}
	r.ExcessLoad = 100 * whole.excess / whole.instants
	if whole.wanted > 0 {
		r.UnservedCPU = whole.unserved / whole.wanted
	}
}

// tally sums what the hosts look like at several instants.
type tally struct{ instants, hottest, mean, excess, wanted, unserved float64 }

func (t *tally) add(hosts []sim.Demand) {
	load := func(h sim.Demand) float64 { return h.Wanted / h.Cores }
	var hottest, mean float64
	for _, h := range hosts {
		hottest, mean = max(hottest, load(h)), mean+load(h)/float64(len(hosts))
		t.wanted += h.Wanted
		t.unserved += max(0, h.Wanted-h.Cores)
	}
	for _, h := range hosts {
		t.excess += max(0, load(h)-mean-tolerance)
	}
	t.instants, t.hottest, t.mean = t.instants+1, t.hottest+hottest, t.mean+mean
}
