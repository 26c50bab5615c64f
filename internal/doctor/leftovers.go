package doctor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// abandonedAfter keeps the migrations of a run in another terminal from passing for leftovers.
const abandonedAfter = 30 * time.Minute

func checkLeftovers(e *exam) (found Findings) {
	if e.Server != nil && e.Server.controller != "" {
		return Findings{fine("the controller looks after its own taints and migrations")}
	}
	const fix = "unless a run or a CronJob is looking after them, 'virt-rebalancer cleanup' removes them; try it with --dry-run"
	if nodes := e.taintedNodes(); len(nodes) > 0 {
		found = append(found, warning("virt-rebalancer's soft taints steer new pods away from "+count(len(nodes), "node"), fix).about(nodes))
	}
	var old []string
	for _, m := range e.Input.Objects.Migrations {
		if _, ours := migrator.RequestOf(m); ours && !m.IsFinal() && e.Input.Now.Sub(m.CreationTimestamp.Time) > abandonedAfter {
			old = append(old, m.Namespace+"/"+m.Name)
		}
	}
	if slices.Sort(old); len(old) > 0 {
		found = append(found, warning(count(len(old), "migration")+" that virt-rebalancer began long ago did not end", fix).about(old))
	}
	return found.or(fine("no taint or unfinished migration is left from an earlier run"))
}

func (e *exam) taintedNodes() (names []string) {
	keys := []softtaint.Key{softtaint.Compacting}
	if e.Server == nil || !e.Server.descheduler.Tainting && !e.Server.descheduler.MayTaint {
		keys = append(keys, softtaint.Appropriate, softtaint.Overutilized)
	}
	for _, n := range e.snapshot.Nodes {
		if slices.ContainsFunc(keys, func(key softtaint.Key) bool { return n.HasTaint(string(key), corev1.TaintEffectPreferNoSchedule) }) {
			names = append(names, n.Name)
		}
	}
	return names
}
