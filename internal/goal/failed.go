package goal

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

func failedPods(s *State) (problems []Problem) {
	for _, g := range s.Policy.Goals.FailedPods {
		problems = append(problems, s.wornOut(g.Scope, func(w *cluster.Workload) string {
			if w.Pod.Status.Phase != corev1.PodFailed {
				return ""
			}
			statuses, age := containers(w.Pod, g.InitContainers, false), s.Ledger.Now.Sub(w.Pod.CreationTimestamp.Time)
			if age < g.MinAge || ownedBy(w, g.ExcludeOwnerKinds) || !inState(w.Pod, statuses, g.Reasons) || !exitedWith(statuses, g.ExitCodes) {
				return ""
			}
			return fmt.Sprintf("it has failed, and is %s old", age.Round(time.Second))
		})...)
	}
	return problems
}
