package e2e

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// With upstream's defaults nothing updates a launcher, so to wait for that is to wait for ever.
func TestVMsMoveAfterAnUpgradeOfKubeVirt(t *testing.T) {
	t.Parallel()
	r := newAccountRig(t, sandbox.Cluster{
		Hosts: sandbox.Hosts(3), VMs: sandbox.NodePool{Cluster: "blue", Hosts: []string{"host-01", "host-01", "host-01"}}.VMs(),
	}, sandbox.Options{})
	must(t, r.KubeVirt.Upgrade(t.Context()))
	if moves := r.balance().Moves; len(moves) != 2 {
		t.Errorf("want two moves, got %+v", moves)
	}
	r.checkPoolsAreSpread()
	r.start("drain", "host-01").finish(0)
	r.checkDrained("host-01", 0)
	r.checkNoVMStopped()
}

// later is a wall clock that has been put forward.
type later struct {
	cycle.WallClock
	by time.Duration
}

func (c later) Now() time.Time { return time.Now().Add(c.by) }

// cycleLater runs a cycle in this process, since a migration's age cannot be forged. It has no goals.
func (s *site) cycleLater(by time.Duration) {
	s.t.Helper()
	account, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	must(s.t, err)
	cluster, err := live.Connect(account)
	must(s.t, err)
	session, err := cluster.Open(s.t.Context(), policy.Base(), &live.Prometheus{}, nil)
	must(s.t, err)
	release, err := session.Arm()
	must(s.t, err)
	defer release()
	session.Clock = later{by: by}
	_, err = session.Once(s.t.Context(), cycle.Balance{})
	must(s.t, err)
}

func (p pool) migrationObjects() (names []string) {
	p.t.Helper()
	list, err := p.Virt.VirtualMachineInstanceMigrations(p.namespace).List(p.t.Context(), metav1.ListOptions{})
	must(p.t, err)
	for _, m := range list.Items {
		names = append(names, m.Name)
	}
	return names
}

// orphan starts the pool's one migration, and deletes its VMI by force.
func (p pool) orphan() {
	p.t.Helper()
	p.start("rebalance", "--wait=false").wait(0)
	must(p.t, p.KubeVirt.ForceDelete(p.t.Context(), p.awaitPhase(1, virtv1.MigrationRunning)[0].VM))
	sandbox.Await(p.t, "the migration to hang on its finalizer", func() bool {
		m, err := p.Virt.VirtualMachineInstanceMigrations(p.namespace).Get(p.t.Context(), p.migrations()[0].Name, metav1.GetOptions{})
		must(p.t, err)
		return m.DeletionTimestamp != nil
	})
}

func TestOurMigrationsLeaveNothingStuck(t *testing.T) {
	t.Parallel()
	s := newSiteWith(t, "../deploy/base", sandbox.Cluster{Hosts: sandbox.Hosts(3)}, sandbox.Options{})
	s.rig.kubeconfig = s.kubeconfig
	awaitNoMigration := func(p pool) {
		sandbox.Await(t, "the migrations in "+p.namespace+" to go", func() bool { return len(p.migrationObjects()) == 0 })
	}

	s.play(step{"a finished migration stays for as long as its source pod", func() {
		p := s.pile("finished", "host-01", 2, kubevirt.NoFault)
		s.start("rebalance", "--until-balanced").wait(0)
		var source *corev1.Pod
		sandbox.Await(t, "the source pod to complete", func() bool {
			pods := slices.DeleteFunc(s.Pods(), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded })
			if len(pods) > 0 {
				source = pods[0]
			}
			return source != nil
		})
		s.cycleLater(2 * time.Hour)
		if left := p.migrationObjects(); len(left) != 1 {
			t.Errorf("want the migration kept for the sake of %s, got %v", source.Name, left)
		}
		s.kubectl("delete", "pod", "--namespace", source.Namespace, source.Name)
		s.cycleLater(2 * time.Hour)
		awaitNoMigration(p)
	}}, step{"the next run frees the slot of a migration that has outlived its VMI", func() {
		p := s.pile("by-a-run", "host-02", 2, kubevirt.HoldRunning)
		p.orphan()
		s.start("rebalance").wait(0)
		awaitNoMigration(p)
	}}, step{"cleanup finishes in spite of one", func() {
		p := s.pile("by-cleanup", "host-03", 2, kubevirt.HoldRunning)
		p.orphan()
		s.runCleanup(0, "", "Removed VirtualMachineInstanceMigration")
		if left := p.migrationObjects(); len(left) > 0 {
			t.Errorf("cleanup left %v", left)
		}
	}})
	s.checkRights()
	for _, q := range s.requests(time.Time{}) {
		if q.RemovesPod() {
			t.Errorf("a pod was removed: %v", q)
		}
	}
}
