package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// Names that users are promised.
const (
	drainAnnotation  = annotationPrefix + "drain"
	statusAnnotation = drainAnnotation + "-status"
	detailAnnotation = drainAnnotation + "-detail"
)

func (s *site) askForDrain(host string) {
	s.t.Helper()
	s.patchNode(host, fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, drainAnnotation))
}

// awaitReport waits for a status and some text in its detail, and then expects the host cordoned or not.
func (s *site) awaitReport(host, status, detail string, cordoned bool) {
	s.t.Helper()
	sandbox.Await(s.t, fmt.Sprintf("%s to be %q, saying %q", host, status, detail), func() bool {
		ours := ourAnnotations(s.node(host))
		return ours[statusAnnotation] == status && strings.Contains(ours[detailAnnotation], detail)
	})
	if node := s.node(host); node.Spec.Unschedulable != cordoned {
		s.t.Errorf("want the cordon of %s to be %t, with %v", host, cordoned, ourAnnotations(node))
	}
}

func TestControllerDrainsByAnnotation(t *testing.T) {
	t.Parallel()
	const pooled, stuck = "host-01", "host-02"
	workers := sandbox.NodePool{Cluster: "blue", Hosts: []string{pooled}}.VMs()
	gpu := sandbox.VM{Name: "gpu", Host: stuck, NotMigratable: true}
	s := newSite(t, sandbox.Cluster{
		Hosts: sandbox.Hosts(4), VMs: append(workers, gpu, sandbox.VM{Name: "free", Host: stuck}), Deployments: osds(pooled, "host-04"),
	})
	s.awaitOurCRDs()
	// No drain may have to wait for the next cycle.
	s.admin().apply(strings.Replace(quickPolicy, "interval: 1s", "interval: 1h", 1))
	s.KubeVirt.Inject(workers[0].Key(), kubevirt.HoldRunning)
	s.askForDrain(pooled)
	s.askForDrain(stuck)
	c := s.startController()
	s.play(
		step{"a host that cannot be emptied is left as it is", func() {
			s.awaitReport(stuck, "Blocked", "default/gpu on "+stuck+": NotMigratable", false)
			s.setCordon(stuck, true)
		}},
		step{"another is emptied", func() {
			s.awaitCopy()
			s.awaitReport(pooled, "Draining", "2 left", true)
			s.person("viewer").run(0, "status", "Drains by annotation", "Draining", "Blocked", "default/gpu")
			s.KubeVirt.Release(workers[0].Key())
			s.awaitReport(pooled, "Drained", "", true)
			s.checkDrained(pooled, 0)
		}},
		step{"under a pause, the first goes on once its blocker is gone", func() {
			s.admin().run(0, "pause")
			s.awaitState("Paused")
			s.admin().run(0, "maintain host-03 --refill --dry-run", "the refill is held back")
			s.deleted = append(s.deleted, gpu.Key())
			must(t, s.KubeVirt.Delete(t.Context(), gpu.Key()))
			s.awaitReport(stuck, "Drained", "", true)
			s.checkDrained(stuck, 0)
		}},
		step{"only our own cordon comes off", func() {
			s.kubectl("annotate", "node", pooled, stuck, drainAnnotation+"-")
			s.awaitReport(pooled, "", "", false)
			s.awaitReport(stuck, "", "", true)
			s.setCordon(stuck, false)
		}},
	)
	c.stop()
	s.checkNothingIsLeft()
	s.checkControllerPromises()
}
