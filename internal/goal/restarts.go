package goal

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

func restartingPods(s *State) (problems []Problem) {
	for _, g := range s.Policy.Goals.Restarts {
		problems = append(problems, s.wornOut(g.Scope, func(w *cluster.Workload) string {
			statuses, restarts := containers(w.Pod, g.InitContainers, false), int32(0)
			for _, c := range statuses {
				restarts += c.RestartCount
			}
			if w.Finished || restarts < g.Threshold || !inState(w.Pod, statuses, g.States) {
				return ""
			}
			return fmt.Sprintf("it has restarted %d times, and the limit is %d", restarts, g.Threshold)
		})...)
	}
	return problems
}
