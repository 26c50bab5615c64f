package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// together lets no run ask for the lock until all have planned, so that all plans are of the same cluster.
func (r *rig) together(commands ...[]string) (runs []*run) {
	r.t.Helper()
	var barriers []*barrier
	for _, args := range commands {
		b := newBarrier(askingForLock)
		barriers, runs = append(barriers, b), append(runs, r.start(append(args, r.via(r.withGrace(b.meddle)))...))
	}
	for _, b := range barriers {
		b.await(r.t)
	}
	for _, b := range barriers {
		b.open()
	}
	return runs
}

// withGrace holds the answer to an eviction until the replacement exists. A real pod
// takes longer to end than that, whereas the sandbox's kubelet removes it at once.
func (r *rig) withGrace(next meddler) meddler {
	return func(w http.ResponseWriter, q *http.Request, pass http.Handler) {
		if !evicting.is(q) {
			next(w, q, pass)
			return
		}
		before := r.Pods()
		isNew := func(pod *corev1.Pod) bool {
			return !kubevirt.IsLauncher(pod) && !slices.ContainsFunc(before, func(old *corev1.Pod) bool { return old.UID == pod.UID })
		}
		next(w, q, pass)
		_ = reconcile.Await(q.Context(), "a replacement", func(context.Context) (bool, error) { return slices.ContainsFunc(r.Pods(), isNew), nil })
	}
}

func (r *rig) checkLockIsGone() {
	r.t.Helper()
	if _, err := r.Kube.CoordinationV1().Leases(lock.Namespace).Get(r.t.Context(), lock.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		r.t.Errorf("the Lease is left (%v)", err)
	}
}

// piles is six hosts, and on each of the first n a pool of three VMs.
func piles(n int) sandbox.Cluster {
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(6)}
	for i, host := range cluster.Hosts[:n] {
		pool := sandbox.NodePool{Cluster: fmt.Sprint("pool-", i), Hosts: slices.Repeat([]string{host.Name}, 3)}
		cluster.VMs = append(cluster.VMs, pool.VMs()...)
	}
	return cluster
}

func TestThreeRunsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, piles(4), sandbox.Options{KubeVirt: kubevirt.Options{CopyTime: 2 * time.Second}})
	// Two runs want the same first wave, which takes every slot. The third wants other moves.
	all := []string{"rebalance", "--until-balanced"}
	for _, p := range r.together(all, slices.Concat(all, []string{"-n", "clusters-pool-3"}), all) {
		p.finish(0)
	}
	r.checkPromises()
	r.checkLockIsGone()
	r.checkPoolsAreSpread()
	r.checkAtRest()
}

func TestTwoDrainsAtOnce(t *testing.T) {
	t.Parallel()
	const memoryCeiling = 0.9
	drained := []string{"host-01", "host-02"}
	web := sandbox.Deployment{Name: "web", Hosts: drained}
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(4), Deployments: []sandbox.Deployment{web}}
	// Either of the other hosts can take one VM by its use, and both by their requests.
	cluster.Hosts[2].Background.Memory, cluster.Hosts[3].Background.Memory = 140*sandbox.GiB, 150*sandbox.GiB
	for _, host := range drained {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: "on-" + host, Host: host, Memory: 64 * sandbox.GiB, Use: sandbox.Use{Memory: 60 * sandbox.GiB}})
	}
	r := newRig(t, cluster, frozen)
	for _, p := range r.together([]string{"drain", drained[0]}, []string{"drain", drained[1]}) {
		p.finish(0)
	}
	r.checkMigrations()
	r.checkNoVMStopped()
	r.checkPodRemovals()
	r.checkOneAtATime(time.Time{})
	r.checkLockIsGone()
	for _, host := range drained {
		r.checkDrained(host, 0)
	}
	// Nothing has moved twice, so no host was ever fuller than now.
	for host, load := range r.Load.Hosts() {
		if load.Memory > memoryCeiling {
			t.Errorf("%s uses %.0f%% of its memory", host, 100*load.Memory)
		}
	}
}

func TestAnEvacuationThatBeginsWhilePrometheusIsSlowGoesFirst(t *testing.T) {
	t.Parallel()
	cluster, leaving := piles(1), sandbox.VM{Name: "leaving", Host: "host-06", Eviction: virtv1.EvictionStrategyLiveMigrate}
	cluster.VMs = append(cluster.VMs, leaving)
	r := newRig(t, cluster, sandbox.Options{})
	slow := newBarrier(moment{})
	t.Cleanup(slow.open)
	p := r.start("rebalance", r.prometheusVia(slow.meddle), "--prometheus-timeout=4m")
	slow.await(t)

	r.KubeVirt.Inject(leaving.Key(), kubevirt.HoldPending)
	must(t, r.KubeVirt.SetStatus(t.Context(), leaving.Key(), func(s *virtv1.VirtualMachineInstanceStatus) { s.EvacuationNodeName = leaving.Host }))
	sandbox.Await(t, "the evacuation to wait", func() bool { return len(r.migrationsIn(virtv1.MigrationPending)) == 1 })
	slow.open()
	if doc := p.finish(0); len(doc.Moves) > 0 || len(doc.Remaining) != 2 || slices.ContainsFunc(r.writes(time.Time{}), startsMove) {
		t.Errorf("want two moves planned and none started, got %+v", doc)
	}
	r.checkLockIsGone()
}

func TestARunDiesWithTheLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, busy(piles(1)), sandbox.Options{})
	inTurn := newBarrier(migrating)
	holder := r.start("rebalance", r.via(inTurn.meddle))
	inTurn.await(t)
	must(t, holder.cmd.Process.Kill())

	// Until the Lease runs out, those who wait for it can be interrupted, or time out.
	asking := newBarrier(askingForLock)
	asking.open()
	late, interrupted := r.start("rebalance", "--timeout=5s"), r.start("rebalance", r.via(asking.meddle))
	sandbox.Await(t, "a run to wait for the lock", func() bool { return asking.arrived.Load() > 1 })
	must(t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.finish(1)
	heir := r.start("rebalance", "--until-balanced")
	late.finish(1)
	for p, says := range map[*run]string{interrupted: "error: interrupted", late: "error: the --timeout of 5s"} {
		if log := p.stderr.String(); !strings.Contains(log, says) || !strings.Contains(log, "is starting moves") {
			t.Errorf("want %q and the lock's holder, got %s", says, log)
		}
	}

	heir.finish(0)
	r.checkPromises()
	r.checkLockIsGone()
	r.checkPoolsAreSpread()
}

func TestADrainBesideTheController(t *testing.T) {
	t.Parallel()
	const drained = "host-06"
	cluster := piles(3)
	balanced := cluster.VMs
	cluster.VMs = slices.Concat(balanced, []sandbox.VM{{Name: "one", Host: drained}, {Name: "two", Host: drained}})
	s := newSite(t, cluster)
	s.rig.kubeconfig = s.kubeconfig
	for _, vm := range balanced {
		s.KubeVirt.Inject(vm.Key(), kubevirt.HoldRunning)
	}

	// The controller takes every slot between the drain's plan and its turn.
	planned := newBarrier(askingForLock)
	drain := s.start("drain", drained, s.via(planned.meddle))
	planned.await(t)
	c := s.startController("--config", config)
	c.await("every slot to be taken", func() bool { return len(s.migrationsIn(virtv1.MigrationRunning)) == clusterLimit })
	since := time.Now()
	planned.open()
	c.await("the drain's turn to end", func() bool {
		time.Sleep(auditPoll)
		return slices.ContainsFunc(s.writes(since), func(q controlplane.Request) bool { return q.Verb == "delete" && q.Name == lock.Name })
	})
	for _, vm := range balanced {
		s.KubeVirt.Release(vm.Key())
	}
	drain.wait(0)
	s.checkDrained(drained, 0)
	for _, name := range []string{"pool-0", "pool-1", "pool-2"} {
		pool{site: s, namespace: "clusters-" + name}.awaitSpread(2)
	}
	c.stop()
	s.checkControllerPromises()
	s.checkLockIsGone()
}

func TestAPreviewAfterARunThatDidNotWait(t *testing.T) {
	t.Parallel()
	web := sandbox.Deployment{Name: "web", Hosts: slices.Repeat([]string{"host-01"}, 3)}
	r := newAccountRig(t, sandbox.Cluster{Hosts: sandbox.Hosts(3), Deployments: []sandbox.Deployment{web}}, sandbox.Options{})
	sandbox.Await(t, "the replicas to be too old to pass for replacements", func() bool {
		return !slices.ContainsFunc(r.Pods(), func(pod *corev1.Pod) bool { return time.Since(pod.CreationTimestamp.Time) < 5*time.Second })
	})
	first := r.start("rebalance", "--wait=false").finish(0).Moves
	if len(first) != 1 {
		t.Fatalf("want one eviction, got %+v", first)
	}
	sandbox.Await(t, "the pod to go", func() bool {
		return !slices.ContainsFunc(r.Pods(), func(pod *corev1.Pod) bool { return pod.Name == first[0].Name })
	})
	r.awaitReplicas(web)
	preview := r.readOnly("plan").firstWave()
	if diff := cmp.Diff(preview, r.start("rebalance").finish(0).Moves, sameMoves); diff != "" || len(preview) != 1 {
		t.Errorf("want one more eviction, got %+v (-plan +rebalance):\n%s", preview, diff)
	}
	r.checkPromises()
}

// busy makes the hosts of a cluster's piles hot, so that a run has taints to set.
func busy(cluster sandbox.Cluster) sandbox.Cluster {
	for i := range cluster.VMs {
		cluster.VMs[i].Use.CPU = 4
	}
	return cluster
}
