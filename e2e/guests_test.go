package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func passthroughPool(name string, hosts ...string) []sandbox.VM {
	return sandbox.NodePool{Cluster: name, Hosts: hosts, Each: sandbox.VM{
		Mutate: func(vmi *virtv1.VirtualMachineInstance) { vmi.Spec.Domain.CPU.Model = virtv1.CPUModeHostPassthrough },
	}}.VMs()
}

func (r *rig) hostsOf(vms []sandbox.VM) (hosts []string) {
	for _, vm := range vms {
		hosts = append(hosts, r.Placement()[vm.Key()])
	}
	slices.Sort(hosts)
	return hosts
}

// KubeVirt and the scheduler would let these guests go to any of the hosts.
func TestPassthroughGuestsStayOnTheirCPU(t *testing.T) {
	t.Parallel()
	icelake := sandbox.CPU{Model: "Icelake-Server", OlderModels: []string{"Skylake-Server"}, Features: []string{"gfni", "ssbd"}}
	patched := icelake
	patched.Features = []string{"ssbd"}
	unlabelled := func(node *corev1.Node) {
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return strings.HasPrefix(key, kubevirt.HostModelLabel) })
	}
	known, unknown := passthroughPool("blue", "ice-1", "ice-1", "ice-1", "ice-1"), passthroughPool("green", "blank-1", "blank-1")
	r := newAccountRig(t, sandbox.Cluster{
		Hosts: []sandbox.Host{
			{Name: "ice-1", CPU: icelake},
			{Name: "ice-2", CPU: icelake},
			{Name: "ice-patched", CPU: patched},
			{Name: "skylake"},
			{Name: "blank-1", Mutate: unlabelled},
			{Name: "blank-2", Mutate: unlabelled},
		},
		VMs: slices.Concat(known, unknown),
	}, sandbox.Options{})

	r.balance()
	if got := r.hostsOf(slices.Concat(known, unknown)); !slices.Equal(got, []string{"blank-1", "blank-1", "ice-1", "ice-1", "ice-2", "ice-2"}) {
		t.Errorf("want one pool shared by the two like hosts, and the other unmoved; got %v", got)
	}

	refused := r.start("drain", "blank-1")
	refused.wait(1)
	if e := refused.emptying(); e.Mode != "Refused" || len(e.Blocked) != 2 || e.Blocked[0].Reason != "CPUMismatch" {
		t.Errorf("want a drain to be refused for both guests on an unknown CPU, got %+v", e)
	}

	r.config = filepath.Join(r.Dir, "alike.yaml")
	must(t, os.WriteFile(r.config, []byte("{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, hostPassthrough: {allowUnknownCPU: true}}"), 0o600))
	r.start("drain", "blank-1").finish(0)
	r.checkNoVMStopped()
	if got := r.hostsOf(unknown); slices.Contains(got, "blank-1") {
		t.Errorf("the policy opts in, but the guests are on %v", got)
	}
}

// The target pod is bound before the drain begins, so the scheduler does not look again.
func TestADestinationIsDrainedWhileAMigrationStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t, sandbox.Cluster{Hosts: sandbox.Hosts(4)})
	s.rig.kubeconfig = s.kubeconfig
	awaitTarget := func(p pool) (m kubevirt.Migration) {
		sandbox.Await(t, "a target pod to be bound", func() bool {
			m = p.awaitPhase(1, virtv1.MigrationScheduling)[0]
			return m.To != ""
		})
		return m
	}
	checkWithdrawn := func(p pool, held kubevirt.Migration) {
		if m := p.awaitPhase(1, virtv1.MigrationFailed)[0]; m.UID != held.UID || !m.Cancelled || m.Aborted {
			t.Errorf("want %s cancelled before the hand-off, got %+v", held.Name, m)
		}
		p.release()
	}

	s.play(step{"a one-shot run, and a cordon", func() {
		p := s.pile("cordoned", "host-01", 2, kubevirt.HoldScheduling)
		run := s.start("rebalance", "--until-balanced")
		held := awaitTarget(p)
		s.kubectl("cordon", held.To)
		checkWithdrawn(p, held)
		run.wait(0)
		p.awaitSpread(2)
		if hosts := s.hostsOf(p.vms); slices.Contains(hosts, held.To) || !strings.Contains(run.stderr.String(), held.To+" is cordoned") {
			t.Errorf("want the cordon of %s to be named and heeded, got the VMs on %v", held.To, hosts)
		}
		s.kubectl("uncordon", held.To)
	}}, step{"the controller, and a taint", func() {
		controller := s.startController("--config", s.writeProfile("quick.yaml"))
		p := s.pile("tainted", "host-02", 2, kubevirt.HoldScheduling)
		held := awaitTarget(p)
		s.kubectl("taint", "node", held.To, "example.com/patching:NoSchedule")
		checkWithdrawn(p, held)
		sandbox.Await(t, "the pool to be spread", func() bool { return len(slices.Compact(s.hostsOf(p.vms))) == 2 })
		if hosts := s.hostsOf(p.vms); slices.Contains(hosts, held.To) {
			t.Errorf("a VM landed on %s", held.To)
		}
		controller.stop()
	}})
	if stopped := s.KubeVirt.Stopped(); len(stopped) > 0 {
		t.Errorf("VMs stopped: %v", stopped)
	}
	s.checkRights()
}
