package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// invalidKeys pass the CRD's schema, and are refused by the controller.
const invalidKeys = "cooldown: {base: 2h, max: 1h}\n"

func TestPolicyResource(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneHotHost(4))
	s.awaitOurCRDs()
	c := s.startController()
	s.play(
		step{"every sample applies, and no typo does", s.samplesApply},
		step{"a policy switches the controller on", s.policyBalances},
		step{"idle cycles do not rewrite the status", func() { s.idleCyclesWriteNothing(c) }},
		step{"a bad value leaves the last good policy in force", s.badValueIsNamed},
		step{"SIGTERM shows in the status", func() { c.stop(); s.awaitState("Stopped") }},
		step{"Unmanaged wins over a later file", s.unmanagedWins},
	)
	s.checkControllerPromises()
}

func (s *site) samplesApply() {
	admin := s.admin()
	examples, err := filepath.Glob("../examples/*.yaml")
	must(s.t, err)
	samples := []string{admin.run(0, "config view")}
	for _, path := range append(examples, "../internal/config/testdata/rebalancepolicy-v1alpha1.yaml", "../internal/config/testdata/view-0.1.yaml") {
		data, err := os.ReadFile(path)
		must(s.t, err)
		if strings.Contains(string(data), "\nkind: RebalancePolicy\n") {
			samples = append(samples, string(data))
		}
	}
	for i, sample := range samples {
		if !strings.Contains(sample, "\nmetadata:") {
			samples[i] += "metadata: {name: cluster}\n"
		}
	}
	dryRun := []string{"apply", "--dry-run=server", "-f", "-"}
	_, err = admin.desk.try(strings.Join(samples, "---\n"), "kubectl", dryRun...)
	must(s.t, err)
	for keys, phrase := range map[string]string{
		"goals: {load: {scope: {protect: {pcv: true}}}}": "goals.load.scope.protect.pcv",
		"mode: manual":            `"Manual"`,
		"limits: {total: plenty}": "limits.total",
		"limits: {total: -1}":     "limits.total",
	} {
		admin.refused(phrase, quickPolicy+keys, dryRun...)
	}
	admin.refused("must be cluster", strings.Replace(quickPolicy, "name: cluster", "name: mine", 1), dryRun...)
	sandbox.Await(s.t, "kubectl explain to know the keys", func() bool {
		text, _ := admin.desk.try("", "kubectl", "explain", "rebalancepolicy.limits.perNode")
		return strings.Contains(text, "The most moves off one node")
	})
}

func (s *site) policyBalances() {
	p := s.pile("first", "host-02", 2, kubevirt.HoldRunning)
	s.forbid(time.Time{}, "it acted without a policy", movesOrTaints)
	s.admin().apply(quickPolicy)
	sandbox.Await(s.t, "the status to show the move", func() bool { return s.policy().Status.MovesUnderWay == 1 })
	if table := s.kubectl("get", "rebalancepolicy"); !regexp.MustCompile(`cluster +Automatic +Acting +True +1 +1 +\d+s`).Match(table) {
		s.t.Errorf("want the mode, the state, a hot host, a move and the last cycle, got:\n%s", table)
	}
	p.release()
	p.awaitSpread(1)
	viewer := s.person("viewer")
	viewer.awaitStatus("Hot hosts")
	viewer.run(0, "status", "Acting", "Automatic", "the cluster's RebalancePolicy")
	viewer.run(0, "plan", "the cluster's RebalancePolicy")
	s.terminal(s.kubeconfig).run(0, "doctor", "be the controller")
}

func (s *site) badValueIsNamed() {
	s.admin().apply(quickPolicy + "mode: Predictive\n" + invalidKeys)
	s.awaitState("Acting")
	if c := meta.FindStatusCondition(s.policy().Status.Conditions, "ConfigValid"); c.Status != "False" || !strings.Contains(c.Message, "cooldown.max") {
		s.t.Errorf("want the field named, got %+v", c)
	}
	s.pile("last-good", "host-03", 2, kubevirt.NoFault).awaitSpread(1)
}

func (s *site) unmanagedWins() {
	admin, file := s.admin(), filepath.Join(s.Dir, "view.yaml")
	admin.apply(quickPolicy)
	view := admin.run(0, "config view", "the cluster's RebalancePolicy", "interval: 1s", "managementState: Managed")
	must(s.t, controlplane.ReplaceFile(file, view))
	admin.apply(quickPolicy + "managementState: Unmanaged\n")
	since := time.Now()
	p := s.pile("unmanaged", "host-04", 2, kubevirt.NoFault)
	c := s.startController("--config", file)
	s.awaitState("Unmanaged")
	s.forbid(since, "a file overrode Unmanaged", startsMove)
	admin.apply(quickPolicy)
	p.awaitSpread(1)

	// The last good policy is Managed, and the stop comes with a typo.
	must(s.t, controlplane.ReplaceFile(file, strings.Replace(view, "managementState: Managed", "managementState: Unmanaged\nintervall: 1s", 1)))
	s.awaitState("Unmanaged")
	must(s.t, controlplane.ReplaceFile(file, view))
	s.awaitState("Acting")
	c.stop()
}

func TestPause(t *testing.T) {
	t.Parallel()
	s := newSiteWith(t, "../deploy/base", sandbox.Cluster{Hosts: sandbox.Hosts(5)}, sandbox.Options{})
	s.kubectl("apply", "-k", "../deploy/controller")
	p := pausing{site: s, pauser: s.person("pauser"), account: s.terminal(s.kubeconfig)}
	s.play(
		step{"a one-shot run stops in mid-wave", p.stopsOneShot},
		step{"a drain still works", p.letsDrain},
		step{"it holds with no CRD and no policy", p.holdsWithoutPolicy},
		step{"it holds under an invalid config, and across a restart", p.holdsAcrossRestart},
		step{"the controller stops in mid-wave, until the pause runs out", p.stopsController},
	)
	s.checkRights()
	s.checkNoVMStopped()
}

type pausing struct {
	*site
	pauser, account terminal
	controller      *controller
	// left is a pool with one move still to make.
	left pool
}

// inMidWave pauses while the first of a pool's two waves runs, and lets that wave end.
func (p *pausing) inMidWave(vms pool, pause string) {
	vms.awaitPhase(sourceLimit, virtv1.MigrationRunning)
	p.pauser.run(0, pause, "Balancing is paused by pauser")
	vms.release()
	vms.awaitPhase(sourceLimit, virtv1.MigrationSucceeded)
}

func (p *pausing) wantMigrations(vms pool, n int) {
	p.t.Helper()
	must(p.t, p.KubeVirt.CatchUp(p.t.Context()))
	if got := vms.migrations(); len(got) != n {
		p.t.Fatalf("want %d migrations under the pause, got %+v", n, got)
	}
}

func (p *pausing) stopsOneShot() {
	p.account.run(1, "pause", "nothing was paused", "virt-rebalancer-pauser")
	p.up = time.Now() // that refusal was asked for
	p.left = p.pile("one-shot", "host-01", sourceLimit+2, kubevirt.HoldRunning)
	p.rig.kubeconfig = p.kubeconfig
	run := p.start("rebalance", "--until-balanced")
	p.inMidWave(p.left, "pause --reason storage-incident")
	run.wait(0)
	p.account.run(0, "rebalance", "storage-incident")
	p.account.run(0, "doctor", "storage-incident", "virt-rebalancer resume")
	p.wantMigrations(p.left, sourceLimit)
}

func (p *pausing) letsDrain() {
	lone := p.pile("drained", "host-05", 1, kubevirt.NoFault)
	before := len(p.left.migrations())
	p.account.run(0, "drain host-05")
	lone.awaitPhase(1, virtv1.MigrationSucceeded)
	p.kubectl("uncordon", "host-05")
	if len(p.left.migrations()) != before {
		p.t.Fatal("the pool was expected to keep off the last host")
	}
}

func (p *pausing) holdsWithoutPolicy() {
	p.account.run(0, "status", "none is running", "storage-incident")
	p.controller = p.startController()
	p.account.awaitStatus("Paused")
	p.kubectl("apply", "-k", "../deploy/api")
	p.awaitOurCRDs()
	p.admin().apply(quickPolicy)
	p.awaitState("Paused")
}

func (p *pausing) holdsAcrossRestart() {
	p.controller.stop()
	p.admin().apply(quickPolicy + invalidKeys)
	p.controller = p.startController()
	p.awaitState("Paused")
	p.admin().apply(quickPolicy)
	p.awaitState("Paused")
	p.wantMigrations(p.left, sourceLimit)
	p.pauser.run(0, "resume", "lifted")
	p.left.awaitSpread(sourceLimit + 1)
}

func (p *pausing) stopsController() {
	// The last good policy acts, and the pause needs no valid one.
	p.admin().apply(quickPolicy + invalidKeys)
	p.awaitState("Acting")
	vms := p.pile("controller", "host-01", sourceLimit+2, kubevirt.HoldRunning)
	p.inMidWave(vms, "pause")
	sandbox.Await(p.t, "the controller to see the wave end", func() bool {
		status := p.policy().Status
		return status.State == "Paused" && status.MovesUnderWay == 0
	})
	const length = 3 * time.Second
	end := time.Now().Add(length - time.Second) // the server tells its time in whole seconds
	p.pauser.run(0, fmt.Sprint("pause --for ", length))
	p.wantMigrations(vms, sourceLimit)
	vms.awaitSpread(sourceLimit + 1)
	if !slices.ContainsFunc(p.requests(end), startsMove) {
		p.t.Error("the last move started before the pause ran out")
	}
	p.controller.stop()
}
