package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func (r *rig) usePolicy(text string) {
	r.t.Helper()
	r.config = filepath.Join(r.t.TempDir(), "policy.yaml")
	must(r.t, os.WriteFile(r.config, []byte(text), 0o600))
}

// Each of three 256 GiB hosts has three VMs of 40 GiB, so two have to leave one before 200 GiB fit.
func TestRoomIsMadeForAPendingVM(t *testing.T) {
	t.Parallel()
	const neighbours = "neighbours"
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(3)}
	for i := range 9 {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Namespace: neighbours, Name: fmt.Sprint("vm-", i), Host: cluster.Hosts[i%3].Name, Memory: 40 * sandbox.GiB})
	}
	r := newRig(t, cluster, sandbox.Options{})
	r.usePolicy("{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, mode: Automatic}")
	large := sandbox.VM{Namespace: "other-tenant", Name: "warehouse", Memory: 200 * sandbox.GiB}
	must(t, r.Add(t.Context(), sandbox.Cluster{VMs: []sandbox.VM{large}}))
	if host := r.Placement()[large.Key()]; host != "" {
		t.Fatalf("it has started on %s without help", host)
	}

	moves := r.start("rebalance", "--until-balanced").finish(0).Moves
	if len(moves) != 2 || moves[0].From != moves[1].From || moves[0].Goal != "Pending" || moves[1].Goal != "Pending" {
		t.Fatalf("want two VMs to leave one host for it, got %+v", moves)
	}
	r.startHosts[large.Key()] = moves[0].From // checkPromises waits for it to run there
	r.checkPromises()
	r.checkNotNamedIn(neighbours, large.Namespace, large.Name)
	r.checkAtRest()
}

// checkNotNamedIn expects none of the words in what a namespace's tenant can read about its moves.
func (r *rig) checkNotNamedIn(namespace string, words ...string) {
	r.t.Helper()
	ctx, all := r.t.Context(), metav1.ListOptions{}
	migrations, err := r.Virt.VirtualMachineInstanceMigrations(namespace).List(ctx, all)
	must(r.t, err)
	vmis, err := r.Virt.VirtualMachineInstances(namespace).List(ctx, all)
	must(r.t, err)
	pods, err := r.Kube.CoreV1().Pods(namespace).List(ctx, all)
	must(r.t, err)
	events, err := r.Kube.CoreV1().Events(namespace).List(ctx, all)
	must(r.t, err)
	if len(migrations.Items) == 0 || len(events.Items) == 0 {
		r.t.Fatalf("%s has no migration, or no Event", namespace)
	}
	for _, list := range []any{migrations, vmis, pods, events} {
		text, err := json.Marshal(list)
		must(r.t, err)
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(string(text), word) }) {
			r.t.Errorf("one of %q is in the %T of %s: %s", words, list, namespace, text)
		}
	}
}

// Each of five 256 GiB hosts has a VM of 60 GiB, so a host holds four. Two hosts would run them, but only three survive a loss.
func TestCompactionKeepsRoomForFailover(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(5)}
	for i, host := range cluster.Hosts {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: fmt.Sprint("vm-", i), Host: host.Name, Memory: 60 * sandbox.GiB})
	}
	r := newRig(t, cluster, sandbox.Options{})
	r.usePolicy(compactPolicy)
	unguarded := r.start("plan")
	if unguarded.wait(0); len(unguarded.emptying().Emptied) != 3 {
		t.Fatalf("without failover, want three hosts that can go, got %v", unguarded.emptying().Emptied)
	}

	r.usePolicy(compactPolicy + "failover: {count: 1}\n")
	acted := r.start("rebalance", "--until-balanced")
	acted.finish(0)
	r.checkPromises()
	emptied := acted.emptying().Emptied
	if len(emptied) != 2 {
		t.Fatalf("want two hosts emptied, got %v", emptied)
	}
	for _, host := range emptied {
		must(t, r.RemoveHost(t.Context(), host))
	}
	for _, host := range cluster.Hosts {
		if !slices.Contains(emptied, host.Name) {
			r.checkSurvivesLossOf(host, cluster.VMs)
		}
	}
}

// checkSurvivesLossOf has the scheduler place the VMs of a host that is deleted, and then puts everything back.
func (r *rig) checkSurvivesLossOf(host sandbox.Host, vms []sandbox.VM) {
	t := r.t
	t.Helper()
	before := r.Placement()
	if len(before) != len(vms) {
		t.Fatalf("before the loss of %s, only these run: %v", host.Name, before)
	}
	lost := slices.DeleteFunc(slices.Clone(vms), func(vm sandbox.VM) bool { return before[vm.Key()] != host.Name })
	startOn := func(host string, hosts ...sandbox.Host) {
		for i := range lost {
			lost[i].Host = host
		}
		must(t, r.Add(t.Context(), sandbox.Cluster{Hosts: hosts, VMs: lost}))
	}
	must(t, r.RemoveHost(t.Context(), host.Name))
	startOn("")
	// A refusal may be for now, while the scheduler has yet to see a pod go.
	sandbox.Await(t, "every VM to run without "+host.Name, func() bool {
		hosts := slices.Collect(maps.Values(r.Placement()))
		return len(hosts) == len(vms) && !slices.Contains(hosts, host.Name)
	})
	for _, vm := range lost {
		must(t, r.KubeVirt.Delete(t.Context(), vm.Key()))
	}
	startOn(host.Name, host)
}
