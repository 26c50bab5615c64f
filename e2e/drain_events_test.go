package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// Each step has a host to itself.
func TestDrainAndMaintainMeetTrouble(t *testing.T) {
	t.Parallel()
	s := &site{rig: newRig(t, sandbox.Cluster{Hosts: sandbox.Hosts(6)}, sandbox.Options{})}
	s.play(
		step{"a paused VM migrates", func() { s.pausedVMMigrates("host-01") }},
		step{"its owner deletes a VM in mid-migration", func() { s.deletedVMIsNoFailure("host-02") }},
		step{"someone uncordons the host", func() { s.uncordonCallsOff("host-03") }},
		step{"a command fails, Ctrl-C, and --abort", func() { s.campaignStops("host-04") }},
		step{"a budget is never lifted", func() { s.liftNeverComes("host-04") }},
	)
	if stopped := s.KubeVirt.Stopped(); len(stopped) > 0 {
		t.Errorf("VMs stopped: %v", stopped)
	}
}

func (r *rig) says(p *run, phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stderr.String(), phrase) {
			r.t.Errorf("%v does not say %q", p.cmd.Args[1:], phrase)
		}
	}
}

func (s *site) pausedVMMigrates(host string) {
	vm := s.pile("paused", host, 1, kubevirt.NoFault).vms[0].Key()
	must(s.t, s.KubeVirt.SetStatus(s.t.Context(), vm, func(status *virtv1.VirtualMachineInstanceStatus) {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceCondition{Type: virtv1.VirtualMachineInstancePaused, Status: corev1.ConditionTrue})
	}))
	sandbox.Await(s.t, "the VM not to be Ready", func() bool { return !kubevirt.HasCondition(s.KubeVirt.VMI(vm), virtv1.VirtualMachineInstanceReady) })
	s.start("drain", host).wait(0)
	s.checkDrained(host, 0)
	if vmi := s.KubeVirt.VMI(vm); vmi.Status.NodeName == host || !kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstancePaused) {
		s.t.Errorf("want it paused on another host, got %+v", vmi.Status)
	}
	must(s.t, s.KubeVirt.Delete(s.t.Context(), vm))
}

func (s *site) deletedVMIsNoFailure(host string) {
	vm := s.pile("deleted", host, 1, kubevirt.HoldRunning).vms[0].Key()
	drain := s.start("drain", host)
	s.awaitCopy()
	must(s.t, s.KubeVirt.Delete(s.t.Context(), vm))
	drain.wait(0)
	if got := drain.emptying().Emptied; !slices.Equal(got, []string{host}) {
		s.t.Errorf("want %s emptied, got %v", host, got)
	}
}

// uncordonCallsOff has one VM more than a wave takes.
func (s *site) uncordonCallsOff(host string) {
	p := s.pile("uncordoned", host, sourceLimit+1, kubevirt.HoldRunning)
	drain := s.start("drain", host)
	p.awaitPhase(sourceLimit, virtv1.MigrationRunning)
	s.setCordon(host, false)
	p.release()
	drain.wait(1)
	s.says(drain, "someone uncordoned "+host)
	if got := s.campaignIn(drain.stdout.String()).Cordoned; len(got)+len(drain.emptying().Emptied) > 0 || s.node(host).Spec.Unschedulable || len(p.migrations()) != sourceLimit {
		s.t.Errorf("want %s neither cordoned nor emptied, and no further migration; got %v and %+v", host, got, p.migrations())
	}
	for _, vm := range p.vms {
		must(s.t, s.KubeVirt.Delete(s.t.Context(), vm.Key()))
	}
}

func (s *site) campaignStops(host string) {
	failed := s.start("maintain", host, "--exec", `echo "patching $NODE_NAME"; exit 3`)
	failed.wait(1)
	s.says(failed, "patching "+host, "the command failed for "+host+": exit status 3", "still cordoned: "+host)
	s.admin().run(1, "maintain host-05 --dry-run", "another maintenance is under way")

	shop := workshop{s.rig, s.t.TempDir()}
	interrupted := s.start("maintain", host, "--exec", shop.command())
	shop.awaitHost()
	must(s.t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.wait(1)
	s.says(interrupted, "interrupted", "still cordoned: "+host)

	s.admin().run(0, "maintain --abort", "called off", "kubectl uncordon "+host)
	if node := s.node(host); !node.Spec.Unschedulable || len(ourAnnotations(node)) > 0 {
		s.t.Errorf("want %s cordoned and without annotations, got %t and %v", host, node.Spec.Unschedulable, ourAnnotations(node))
	}
}

func (s *site) liftNeverComes(host string) {
	s.addManagers(host)
	for _, command := range []string{"drain", "maintain"} {
		p := s.start(command, host, "--timeout", "2s")
		p.wait(1)
		if _, failure, _ := strings.Cut(p.stderr.String(), "error: "); !strings.Contains(failure, "PodDisruptionBudget "+managerOf(host)) {
			s.t.Errorf("%s does not name the budget in its error: %s", command, failure)
		}
		s.checkDrained(host, 1)
	}
}
