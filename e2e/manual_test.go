package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const (
	approveAll    = `{"spec":{"approved":true}}`
	waitingMetric = "virt_rebalancer_recommendation_pending_since_timestamp_seconds"
)

type approving struct {
	*site
	controller       *controller
	approver, viewer terminal
	plan             planObject
}

func TestManualMode(t *testing.T) {
	t.Parallel()
	s := newSite(t, sandbox.Cluster{Hosts: sandbox.Hosts(5)})
	s.awaitOurCRDs()
	s.pile("shop", "host-01", 4, kubevirt.NoFault)
	s.admin().apply(quickPolicy + "mode: Manual\n")
	a := approving{site: s, controller: s.startController(), approver: s.person("approver"), viewer: s.person("viewer")}
	s.play(
		step{"nothing moves, and the plan stays", a.recommends},
		step{"plan from a terminal gives the same moves", a.terminalAgrees},
		step{"only an approver approves, and only what was shown", a.guards},
		step{"a stale plan is replaced", a.replaces},
		step{"exactly the approved moves happen", a.approves},
		step{"a viewer reads them in the history", a.recalls},
		step{"a rule has one database wait while the rest is automatic", a.ruleWaits},
		step{"status names a right that the controller has lost", a.losesRight},
	)
	a.controller.stop()
	a.up = time.Now() // those refusals were asked for
	s.checkControllerPromises()
}

func (a *approving) recommends() {
	a.plan = a.awaitPlan("", "Pending", "0/3")
	a.awaitState("Manual")
	since := time.Now()
	a.controller.awaitCycles(2)
	if diff := cmp.Diff([]planObject{a.plan}, a.plans()); diff != "" {
		a.t.Errorf("the plan changed (-before +after):\n%s", diff)
	}
	a.forbid(time.Time{}, "it moved without approval", startsMove)
	a.forbid(since, "an idle cycle wrote", func(q controlplane.Request) bool { return q.IsWrite() && q.Resource != "leases" })
	if a.controller.metric(waitingMetric) == 0 {
		a.t.Error("the metric does not show that a plan waits")
	}
	a.approver.run(0, "status", "virt-rebalancer approve "+a.plan.Metadata.Name)
}

func (a *approving) terminalAgrees() {
	var doc document
	must(a.t, json.Unmarshal([]byte(a.viewer.run(0, "plan -o json")), &doc))
	if diff := cmp.Diff(a.plan.Moves, doc.Moves); diff != "" {
		a.t.Errorf("(-controller +terminal):\n%s", diff)
	}
}

func (a *approving) guards() {
	name := a.plan.Metadata.Name
	a.checkRights()
	for _, other := range []terminal{a.viewer, a.terminal(a.kubeconfig)} {
		other.run(1, "approve "+name, "virt-rebalancer-approver")
		other.refused("Forbidden", "", patchPlan(name, approveAll)...)
	}
	a.up = time.Now() // those refusals were asked for
	const approvedFromBirth = "{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePlan, metadata: {name: own}, moves: [], spec: {approved: true}, status: {phase: Pending}}"
	a.terminal(a.kubeconfig).refused("only once the controller", "---\n"+approvedFromBirth, "create", "--validate=false", "-f", "-")

	a.approver.run(2, "approve plan-none", "no RebalancePlan", name)
	a.approver.refused("NotFound", "", patchPlan("plan-none", approveAll)...)
	a.approver.run(2, "approve "+name+" other/vm", "has no move")
	a.approver.refused("only name moves of this plan", "", patchPlan(name, `{"spec":{"approvedMoves":["other/vm"]}}`)...)
	a.approver.refused("cannot be changed", "", "patch", "rebalanceplan", name, "--type=json", "-p", `[{"op":"replace","path":"/moves/0/to","value":"host-01"}]`)
	a.approver.refused("moves", "", patchPlan(name, `{"moves":null}`)...)
}

func (a *approving) isClosed(name, phase string) {
	a.t.Helper()
	a.approver.run(2, "approve "+name, phase)
	a.approver.refused("can no longer be approved", "", patchPlan(name, approveAll)...)
}

func (a *approving) replaces() {
	old, held := a.plan.Metadata.Name, a.plan.Moves[0]
	a.kubectl("annotate", "vmi", "-n", held.Namespace, held.Name, "virt-rebalancer.io/hold=true")
	a.awaitPlan(old, "Replaced", "0/3")
	a.plan = a.awaitPlan("", "Pending", "0/3")
	a.isClosed(old, "Replaced")
	a.forbid(time.Time{}, "it moved without approval", startsMove)
}

// wantMoved expects these moves to be all that has happened.
func (a *approving) wantMoved(moves []move) {
	a.t.Helper()
	want := maps.Clone(a.startHosts)
	for _, m := range moves {
		want[m.key()] = m.To
	}
	sandbox.Await(a.t, "the approved moves to show", func() bool { return maps.Equal(want, a.Placement()) })
	if got := a.KubeVirt.Migrations(); len(got) != len(moves) {
		a.t.Fatalf("want %d migrations, got %+v", len(moves), got)
	}
}

func (a *approving) approves() {
	name, moves := a.plan.Metadata.Name, a.plan.Moves
	a.approver.run(0, "approve "+name+" "+moves[2].Name, "2 of 3 moves waiting")
	a.awaitPlan(name, "Pending", "1/3")
	a.controller.awaitCycles(1)
	a.wantMoved(moves[2:])

	patch := fmt.Sprintf(`{"spec":{"approvedMoves":["%s","%s","%s"]}}`, moves[0].key(), moves[1].key(), moves[2].key())
	a.approver.desk.do("kubectl", patchPlan(name, patch)...)
	a.awaitPlan(name, "Finished", "3/3")
	a.wantMoved(moves)
	a.isClosed(name, "Finished")
	a.controller.await("the metric to show that none waits", func() bool { return a.controller.metric(waitingMetric) == 0 })
}

// wantHistory expects the history to hold these moves and no other, each with its reason and its duration.
func (u terminal) wantHistory(flags string, moves ...move) {
	t := u.rig.t
	t.Helper()
	type entry struct{ From, To, Reason, Result string }
	want, got := map[string]entry{}, map[string]entry{}
	for _, m := range moves {
		want[m.key().String()] = entry{m.From, m.To, m.Reason, "Succeeded"}
	}
	var history struct {
		Moves []struct {
			entry
			Namespace, Name string
			Seconds         *float64
		}
		Warnings []string
	}
	command := "history --since 12h " + flags
	out := u.run(0, command+" -o json")
	must(t, json.Unmarshal([]byte(out), &history))
	for _, m := range history.Moves {
		got[m.Namespace+"/"+m.Name] = m.entry
		if m.Seconds == nil {
			t.Errorf("%s: %s has no duration", command, m.Name)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(history.Moves) != len(moves) || len(history.Warnings) > 0 {
		t.Errorf("%s: want each move once and no warning, got %s(-want +got):\n%s", command, out, diff)
	}
	u.run(0, command, slices.Collect(maps.Keys(want))...)
}

func (a *approving) recalls() {
	a.viewer.wantHistory("", a.plan.Moves...)
	a.viewer.wantHistory("--vm "+a.plan.Moves[0].key().String(), a.plan.Moves[0])
}

func (a *approving) ruleWaits() {
	a.admin().apply(quickPolicy + "workloadRules: [{name: databases, namespaces: {include: [clusters-db]}, mode: Manual}]\n")
	a.awaitState("Acting")
	db := a.pile("db", "host-02", 2, kubevirt.NoFault)
	a.pile("web", "host-03", 2, kubevirt.NoFault).awaitSpread(1)
	waiting := a.awaitPlan("", "Pending", "0/1")
	if m := waiting.Moves[0]; m.Namespace != db.namespace || len(db.migrations()) > 0 {
		a.t.Fatalf("want only the database to wait, got %+v and %+v", m, db.migrations())
	}
	a.approver.desk.do("kubectl", patchPlan(waiting.Metadata.Name, approveAll)...)
	db.awaitSpread(1)
	a.awaitPlan(waiting.Metadata.Name, "Finished", "1/1")
	a.admin().wantHistory("-n "+db.namespace, waiting.Moves...)
}

func (a *approving) losesRight() {
	a.checkRights()
	a.kubectl("delete", "clusterrolebinding", ourName+"-controller")
	a.viewer.awaitStatus("list RebalancePlans")
}

// releasedRecord is an entry of the history as the first release wrote it.
const releasedRecord = `{"action":"Migrate","namespace":"shop","name":"orders-db","goal":"Load","from":"host-02","to":"host-03",` +
	`"migration":"orders-db-x7k2p","started":%[1]q,"ended":%[1]q,"result":"Succeeded","landed":"host-03"}`

func TestUpgradeKeepsTheHistoryAndUninstallOnlyTheCRDs(t *testing.T) {
	t.Parallel()
	s := &site{rig: newRig(t, sandbox.Cluster{Hosts: sandbox.Hosts(3)}, sandbox.Options{})}
	s.user = controlplane.ServiceAccount(ourName, ourName)
	d, admin := newDesk(t, s.Sandbox), s.admin()
	d.do("helm", "install", release, "testdata/released-chart", "--namespace", release, "--create-namespace")
	record := fmt.Sprintf(releasedRecord, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
	s.kubectl("create", "configmap", historyName, "-n", release, "--from-literal=version=1", "--from-literal=records=["+record+"]")

	d.do("helm", "upgrade", release, chartDir, "--namespace", release, "--reuse-values")
	s.awaitOurCRDs()
	s.issueToken()
	p := s.pile("shop", "host-01", 2, kubevirt.NoFault)
	admin.apply(quickPolicy + "mode: Manual\n")
	c := s.startController()
	plan := s.awaitPlan("", "Pending", "0/1")
	admin.awaitStatus("Last cycle")
	admin.run(0, "pause")
	if status := admin.run(0, "status -o json"); strings.Contains(status, `"state": "Manual"`) {
		t.Errorf("want the state to show the pause at once, got %s", status)
	}
	admin.run(0, "approve "+plan.Metadata.Name, "the approved moves wait")
	s.awaitState("Paused")
	s.forbid(time.Time{}, "an approval overrode the pause", startsMove)
	admin.run(0, "resume")
	p.awaitSpread(1)
	s.awaitPlan(plan.Metadata.Name, "Finished", "1/1")
	records := string(s.kubectl("get", "configmap", historyName, "-n", release, "-o", "jsonpath={.data.records}"))
	if !strings.Contains(records, "orders-db-x7k2p") || !strings.Contains(records, plan.Moves[0].Name) {
		t.Errorf("want the old move and the new one in the history, got %s", records)
	}
	admin.wantHistory("", move{Namespace: "shop", Name: "orders-db", From: "host-02", To: "host-03"}, plan.Moves[0])
	admin.run(0, "pause")
	c.stop()
	s.checkRights()

	admin.run(0, "cleanup --dry-run", "Would remove RebalancePlan "+plan.Metadata.Name, "the status from RebalancePolicy", "the pause")
	s.uninstallChart(d)
	left := s.kubectl("get", "namespace/kube-system", "rebalancepolicy/cluster", "-o", "jsonpath={.items[0].metadata.annotations}{.items[1].status}")
	if len(left) > 0 || len(s.plans()) > 0 {
		t.Errorf("the uninstall left %s and %+v", left, s.plans())
	}
	// The CRDs that were kept are no obstacle.
	d.do("helm", "install", release, chartDir, "--namespace", release)
}
