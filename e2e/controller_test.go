package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// troubledCluster has two hot hosts. Only an eviction can cool the first. The second has two
// piled pools, too quiet to cool it, and three busy VMs.
func troubledCluster() sandbox.Cluster {
	worker := sandbox.Deployment{Namespace: "apps", Name: "worker", Hosts: []string{"host-01"}, Use: sandbox.Use{CPU: 4}, Budget: sandbox.MaxUnavailable(1)}
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(6), Deployments: []sandbox.Deployment{worker}}
	for i, cores := range []float64{11, 9, 5.5, 5.5, 5.5, 5.5} {
		cluster.Hosts[i].Background.CPU += cores
	}
	for i := range 3 {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: fmt.Sprint("busy-", i), Host: "host-02", Use: sandbox.Use{CPU: 2}})
	}
	for _, name := range []string{"blue", "green"} {
		piled := sandbox.NodePool{Cluster: name, Hosts: slices.Repeat([]string{"host-02"}, 3), Each: sandbox.VM{Use: sandbox.Use{CPU: 0.1}}}
		cluster.VMs = append(cluster.VMs, piled.VMs()...)
	}
	return cluster
}

func TestControllerIsSwitchedOnAndOffByTheProfile(t *testing.T) {
	t.Parallel()
	t.Run("our CRD, installed after start-up", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, troubledCluster())
		c := s.startController()
		s.awaitReads(2, "kubedeschedulers")
		s.installOurCRD()
		s.balanceByProfile(c)
	})
	t.Run("OpenShift's CRD", func(t *testing.T) {
		t.Parallel()
		crd := operatorCRD(t)
		s := newSite(t, troubledCluster())
		s.installOperatorCRD(crd)
		s.balanceByProfile(s.startController())
	})
}

func (s *site) balanceByProfile(c *controller) {
	s.forbid(time.Time{}, "it acted without a policy", movesOrTaints)
	s.kubectl("apply", "-f", config)
	s.awaitCondition(configValid, metav1.ConditionTrue, "")
	s.awaitCondition(acting, metav1.ConditionTrue, "")
	c.await("the hosts to cool", func() bool { return len(hotHosts(s.Load.Hosts())) == 0 })
	for _, name := range []string{"blue", "green"} {
		pool{site: s, namespace: "clusters-" + name}.awaitSpread(2)
	}
	c.await("the last migration", func() bool { return !slices.ContainsFunc(s.KubeVirt.Migrations(), underWay) })
	if host := s.awaitReplicas(troubledCluster().Deployments[0])[0].Spec.NodeName; slices.Contains(hotHosts(s.startLoads), host) {
		s.t.Errorf("the pod runs on %s, which was hot", host)
	}
	c.await("the metrics to count each migration and the eviction", func() bool {
		return int(c.metric(movesMetric, `result="Succeeded"`)) == len(s.KubeVirt.Migrations())+1
	})
	s.checkNoHostIsHot()
	s.checkPoolsAreSpread()
	s.checkHotHostsWereTainted()
	s.switchOff()
	c.stop()
}

func TestControllerFollowsItsConfig(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneHotHost(4))
	s.installOurCRD()
	s.kubectl("apply", "-f", s.writeProfile("predictive.yaml", "Automatic", "Predictive"))
	c := s.startController()
	s.play(
		step{"Predictive plans, and changes nothing", func() { s.predictiveOnlyPlans(c) }},
		step{"idle cycles write only the lease", func() { s.idleCyclesWriteNothing(c) }},
		step{"a one-shot run declines", s.oneShotDeclines},
		step{"an invalid edit keeps the last good policy", func() { s.invalidEditIsRefused(c) }},
		step{"Unmanaged pauses", s.unmanagedPauses},
		step{"Removed takes the taints off", func() { s.untaints(`{"managementState":"Removed"}`, `{"managementState":"Managed"}`) }},
		step{"so does dropping the profile", func() {
			s.untaints(`{"profiles":["SoftTopologyAndDuplicates"],"profileCustomizations":null}`, `{"profiles":["DevKubeVirtRelieveAndMigrate"]}`)
		}},
		step{"so does deleting the object", s.switchOff},
		step{"SIGTERM ends it", c.stop},
		step{"a config file is reloaded", s.fileIsReloaded},
	)
}

func (s *site) predictiveOnlyPlans(c *controller) {
	p := s.pile("predicted", "host-02", 2, kubevirt.NoFault)
	s.awaitCondition(acting, metav1.ConditionFalse, "Predictive")
	c.await("the move to be planned", func() bool { return c.metric(plannedMetric) == 1 })
	c.awaitCycles(1)
	s.forbid(time.Time{}, "it acted while Predictive", movesOrTaints)

	s.edit(`{"mode":"Automatic"}`)
	p.awaitSpread(1)
	s.awaitTaints(true)
}

func (s *site) idleCyclesWriteNothing(c *controller) {
	c.await("the move to be counted", func() bool { return c.metric(movesMetric) > 0 })
	c.awaitCycles(1)
	since := time.Now()
	c.awaitCycles(3)
	c.await("the lease to be renewed", func() bool { return slices.ContainsFunc(s.requests(since), controlplane.Request.IsWrite) })
	s.forbid(since, "an idle cycle wrote", func(q controlplane.Request) bool { return q.IsWrite() && q.Resource != "leases" })
}

func (s *site) oneShotDeclines() {
	person := *s.rig
	person.user = controlplane.Program
	p := person.start("rebalance")
	_ = p.cmd.Wait() // the exit code is checked
	if code := p.cmd.ProcessState.ExitCode(); code != 1 || !strings.Contains(p.stderr.String(), "controller") {
		s.t.Errorf("want exit code 1 and a word about the controller, got %d", code)
	}
	if writes := person.writes(p.began); len(writes) > 0 {
		s.t.Errorf("it wrote beside the controller: %v", writes)
	}
	person.readOnly("plan")
}

// The edit also asks for Predictive, so a move shows that no part of it was taken.
func (s *site) invalidEditIsRefused(c *controller) {
	const field = "devActualUtilizationProfile"
	s.edit(`{"mode":"Predictive","profileCustomizations":{"` + field + `":"NoSuchProfile"}}`)
	s.awaitCondition(configValid, metav1.ConditionFalse, field)
	c.await("the metric to say so", func() bool { return c.metric(configValidMetric) == 0 })
	c.await("an Event to say why", func() bool {
		events, err := s.Kube.CoreV1().Events("").List(s.t.Context(), metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.kind=KubeDescheduler"})
		must(s.t, err)
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, field) })
	})
	s.pile("last-good", "host-03", 2, kubevirt.NoFault).awaitSpread(1)

	s.edit(`{"mode":"Automatic","profileCustomizations":{"` + field + `":"PrometheusCPUCombined"}}`)
	s.awaitCondition(configValid, metav1.ConditionTrue, "")
	c.await("the metric to recover", func() bool { return c.metric(configValidMetric) == 1 })
}

func (s *site) unmanagedPauses() {
	s.edit(`{"managementState":"Unmanaged"}`)
	s.awaitCondition(acting, metav1.ConditionFalse, "Unmanaged")
	p := s.pileInVain("paused")
	s.edit(`{"managementState":"Managed"}`)
	p.awaitSpread(1)
}

// pileInVain makes work, and expects the controller to leave it, and the taints, alone.
func (s *site) pileInVain(name string) pool {
	s.t.Helper()
	since := time.Now()
	p := s.pile(name, "host-02", 2, kubevirt.NoFault)
	s.awaitReads(3, "kubedeschedulers")
	s.forbid(since, "it should not act", movesOrTaints)
	return p
}

func (s *site) untaints(edit, undo string) {
	s.awaitTaints(true)
	s.edit(edit)
	s.awaitTaints(false)
	s.edit(undo)
	s.awaitTaints(true)
}

func (s *site) fileIsReloaded() {
	const name = "mounted.yaml"
	c := s.startController("--config", s.writeProfile(name, "Automatic", "Predictive"))
	p := s.pileInVain("from-file")
	s.writeProfile(name)
	p.awaitSpread(1)

	c.await("the config to be valid", func() bool { return c.metric(configValidMetric) == 1 })
	s.writeProfile(name, "profiles:", "profiles: [")
	c.await("the broken file to be noticed", func() bool { return c.metric(configValidMetric) == 0 })
	s.pile("broken-file", "host-03", 2, kubevirt.NoFault).awaitSpread(1)

	s.awaitTaints(true)
	s.writeProfile(name, "Managed", "Removed")
	s.awaitTaints(false)
	s.checkControllerPromises()
}
