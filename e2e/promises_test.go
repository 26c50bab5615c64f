package e2e

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// KubeVirt's default limits on parallel migrations.
const (
	clusterLimit = 5
	sourceLimit  = 2
)

// The figures in a reason may differ in the last digit between two readings.
var sameMoves = cmp.Options{cmpopts.IgnoreFields(move{}, "Reason"), cmpopts.EquateEmpty()}

// balance does the main job, and checks every promise.
func (r *rig) balance() document {
	r.t.Helper()
	preview := r.readOnly("plan")
	doc := r.start("rebalance", "--until-balanced").finish(0)
	if diff := cmp.Diff(preview.firstWave(), doc.firstWave(), sameMoves); diff != "" {
		r.t.Errorf("the first wave is not the preview's (-plan +rebalance):\n%s", diff)
	}
	r.checkPromises()
	r.checkAtRest()
	return doc
}

// checkPromises judges all that has happened in the sandbox. Call it when no run is under way.
func (r *rig) checkPromises() {
	r.t.Helper()
	r.checkMigrations()
	r.checkNoVMStopped()
	r.checkPodRemovals()
	r.checkEvents()
	if peak := r.KubeVirt.Peaks().Unfinished; peak.Cluster > clusterLimit || peak.Source > sourceLimit {
		r.t.Errorf("KubeVirt's limits were passed: %+v migrations at once", peak)
	}
	r.checkTaintsGone()
}

func (r *rig) checkTaintsGone() {
	r.t.Helper()
	if diff := cmp.Diff(r.startTaints, r.taints()); diff != "" {
		r.t.Errorf("taints (-before +after):\n%s", diff)
	}
}

func (r *rig) checkMigrations() {
	r.t.Helper()
	unseen := r.reportedMoves("Migrate")
	for _, m := range r.KubeVirt.Migrations() {
		planned, ok := unseen[m.VM]
		delete(unseen, m.VM)
		switch {
		case !ok:
			r.t.Errorf("%s was migrated twice, or without a report: %+v", m.VM, m)
		case m.Ended.IsZero():
			r.t.Errorf("the migration of %s was left %s", m.VM, m.Phase)
		case m.Aborted:
			r.t.Errorf("the migration of %s was cancelled after the hand-off", m.VM)
		case m.From != planned.From:
			r.t.Errorf("%s left %s, but the plan said %s", m.VM, m.From, planned.From)
		case r.KubeVirt.Version().AtLeast(kubevirt.V16) && (m.Asked == "" || m.To != planned.To):
			r.t.Errorf("%s was pinned to %q and went to %q, but the plan said %s", m.VM, m.Asked, m.To, planned.To)
		}
	}
	for vm := range unseen {
		r.t.Errorf("a migration of %s was reported, but there was none", vm)
	}
}

func (r *rig) reportedMoves(action string) map[types.NamespacedName]move {
	moves := map[types.NamespacedName]move{}
	for _, m := range r.reported {
		if m.Action == action {
			moves[m.key()] = m
		}
	}
	return moves
}

func (r *rig) checkNoVMStopped() {
	r.t.Helper()
	want := maps.Clone(r.startHosts)
	for _, m := range r.KubeVirt.Migrations() {
		if m.Phase == virtv1.MigrationSucceeded {
			want[m.VM] = m.To
		}
	}
	if stopped := r.KubeVirt.Stopped(); len(stopped) > 0 {
		r.t.Fatalf("VMs stopped: %v", stopped)
	}
	sandbox.Await(r.t, "every VM to run where its migration left it", func() bool { return maps.Equal(want, r.Placement()) })
}

// checkPodRemovals allows one kind: the reported eviction of an ordinary pod that has not moved before.
func (r *rig) checkPodRemovals() {
	r.t.Helper()
	unseen := r.reportedMoves("Evict")
	for _, q := range r.writes(time.Time{}) {
		if !q.RemovesPod() {
			continue
		}
		name := types.NamespacedName{Namespace: q.Namespace, Name: q.Name}
		pod := r.startPods[name]
		switch _, reported := r.reportedMoves("Evict")[name]; {
		case pod == nil:
			r.t.Errorf("a pod that an earlier move made was removed: %v", q)
		case kubevirt.IsLauncher(pod):
			r.t.Errorf("a launcher was evicted or deleted: %v", q)
		case q.Subresource != "eviction":
			r.t.Errorf("a pod was deleted, which ignores its budget: %v", q)
		case q.Code < 300 && !reported:
			r.t.Errorf("an eviction was not reported: %v", q)
		}
		delete(unseen, name)
	}
	for pod := range unseen {
		r.t.Errorf("an eviction of %s was reported, but there was none", pod)
	}
}

func (r *rig) checkEvents() {
	r.t.Helper()
	events, err := r.Kube.CoreV1().Events("").List(r.t.Context(), metav1.ListOptions{FieldSelector: "source=virt-rebalancer"})
	must(r.t, err)
	for _, m := range r.reported {
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.Namespace == m.Namespace && e.InvolvedObject.Name == m.Name && strings.Contains(e.Message, m.eventReason())
		}) {
			r.t.Errorf("no Event gives the reason for the move of %s", m.key())
		}
	}
}

// checkAtRest expects nothing more to be done: neither while the readings lag, as they do for
// minutes after a move, nor once they have caught up.
func (r *rig) checkAtRest() {
	r.t.Helper()
	if moves := r.readOnly("rebalance", "--until-balanced").Moves; len(moves) > 0 {
		r.t.Errorf("a second run moved: %+v", moves)
	}
	must(r.t, r.Metrics.Settle(r.t.Context()))
	if moves := r.readOnly("plan").Moves; len(moves) > 0 {
		r.t.Errorf("once the readings have caught up, the plan has: %+v", moves)
	}
}

func startsMove(q controlplane.Request) bool {
	return q.RemovesPod() || q.Verb == "create" && strings.HasSuffix(q.Resource, "migrations")
}

// checkHotHostsWereTainted expects both soft taints on the hosts that began hot, before anything
// moved, and the mark of a hot host on no other.
func (r *rig) checkHotHostsWereTainted() {
	r.t.Helper()
	const prefix = "nodeutilization.descheduler.openshift.io/"
	hot, writes := hotHosts(r.startLoads), r.writes(time.Time{})
	firstMove := slices.IndexFunc(writes, startsMove)
	if len(hot) == 0 || firstMove < 0 {
		r.t.Fatalf("hot hosts: %v; writes: %v", hot, writes)
	}
	for host := range r.startLoads {
		if got, want := r.Taints.Carried(host, prefix+"overutilized"), slices.Contains(hot, host); got != want {
			r.t.Errorf("%s: hot is %t, but tainted as overutilized is %t", host, want, got)
		}
	}
	for _, host := range hot {
		inTime := slices.ContainsFunc(writes[:firstMove], func(q controlplane.Request) bool { return q.Resource == "nodes" && q.Name == host })
		if !inTime || !r.Taints.Carried(host, prefix+"appropriate") {
			r.t.Errorf("%s did not have both taints before the first move", host)
		}
	}
}
