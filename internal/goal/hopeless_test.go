package goal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func crowdedCluster(seed uint64) *cluster.Snapshot {
	random, readings := rand.New(rand.NewPCG(seed, 0)), f.Readings()
	var parts f.Parts
	for n := range 6 {
		host, busy := fmt.Sprint("host-", n), 0.0
		for i := range 4 + random.IntN(3) {
			name, cores := fmt.Sprintf("vm-%d-%d", n, i), random.Float64()*random.Float64()*float64(2+n)
			parts = append(parts, f.VM(name).On(host).Size(4, fmt.Sprint(2+random.IntN(17), "Gi")).Pool(fmt.Sprint("pool-", random.IntN(9))))
			readings.VM(name, host, cores, 2)
			busy += cores
		}
		parts = append(parts, f.Node(host))
		readings.Node(host, min(0.94, busy/16), 0.4)
	}
	return f.Snapshot(parts, readings)
}

func stepsOf(s *State) (steps []string) {
	for progress := true; progress; {
		progress = false
		for _, g := range Ranked {
			for _, mend := range s.Problems(g) {
				for _, step := range mend().Steps {
					s.Take(step)
					steps, progress = append(steps, fmt.Sprint(step[0].Workload, step[0].To.Name, len(step))), true
				}
			}
		}
	}
	return steps
}

func TestShortcutsChangeNoMove(t *testing.T) {
	var moves, quickWork, slowWork int
	for seed := range uint64(300) {
		snapshot := crowdedCluster(seed)
		quick, slow := NewState(snapshot, policy.Default()), NewState(snapshot, policy.Default())
		quick.shortcutsFrom, slow.shortcutsFrom = 0, math.MaxInt
		got, want := stepsOf(quick), stepsOf(slow)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: with shortcuts %v, without %v", seed, got, want)
		}
		moves, quickWork, slowWork = moves+len(want), quickWork+quick.Weighed(), slowWork+slow.Weighed()
	}
	if moves < 300 || quickWork >= slowWork {
		t.Errorf("%d moves, and %d weighings against %d: the clusters try no shortcut", moves, quickWork, slowWork)
	}
}
