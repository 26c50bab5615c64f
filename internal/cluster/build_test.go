package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// build returns a snapshot of the parts on the nodes a, b and c.
func build(parts ...fixture.Part) *usage.Cluster {
	return fixture.Snapshot(fixture.Nodes("a", "b", "c"), fixture.Parts(parts))
}

func check[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 1e-9)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func checkRefusal(t *testing.T, got move.Refusal, reason move.Reason, detail string) {
	t.Helper()
	if got.Reason != reason || !strings.Contains(got.Detail(), detail) {
		t.Errorf("got refusal %q, want reason %q with %q", got, reason, detail)
	}
}

func names(workloads []*cluster.Workload) string {
	var list []string
	for _, w := range workloads {
		list = append(list, w.Name)
	}
	return strings.Join(list, " ")
}

func nodeNames(nodes ...*cluster.Node) string {
	var list []string
	for _, n := range nodes {
		if n != nil {
			list = append(list, n.Name)
		}
	}
	return strings.Join(list, " ")
}

func TestNodes(t *testing.T) {
	type state struct{ Ready, Pinnable, Held bool }
	for name, tc := range map[string]struct {
		node *fixture.NodeBuilder
		want state
	}{
		"healthy":            {fixture.Node("n"), state{Ready: true, Pinnable: true}},
		"not Ready":          {fixture.Node("n").NotReady(), state{Pinnable: true}},
		"being deleted":      {fixture.Node("n").With(func(n *corev1.Node) { n.DeletionTimestamp = &n.CreationTimestamp }), state{Pinnable: true}},
		"held":               {fixture.Node("n").Held(), state{Ready: true, Pinnable: true, Held: true}},
		"another hostname":   {fixture.Node("n").Label(corev1.LabelHostname, "n.example"), state{Ready: true, Pinnable: true}},
		"no hostname":        {fixture.Node("n").Unlabel(corev1.LabelHostname), state{Ready: true}},
		"duplicate hostname": {fixture.Node("n").Label(corev1.LabelHostname, "a"), state{Ready: true}},
	} {
		t.Run(name, func(t *testing.T) {
			n := build(tc.node).Node("n")
			check(t, "node", tc.want, state{n.Ready, n.Pinnable, n.Held})
		})
	}
}

// busyCluster has some of everything, and terms wherever an order must be chosen.
func busyCluster() usage.Input {
	parts := fixture.Parts{
		fixture.Node("a").Zone("x").Offers("example.com/gpu", "1"), fixture.Node("b").Zone("y").Offers("hugepages-2Mi", "1Gi"), fixture.Node("c"),
		fixture.Budget("one", fixture.Matching("app", "web")), fixture.Budget("two", fixture.Matching("app", "web")),
		fixture.Quota("one"), fixture.Quota("two"), fixture.Volume("disk").Reachable(corev1.LabelTopologyZone, "x"),
		fixture.Migration("m0", "vm0").TargetOn("b"), fixture.Migration("m1", "vm1").To("c"), fixture.Migration("m2", "vm1").To("a"),
		fixture.Launcher("vm2", "twin").On("c"),
		fixture.Readings().Node("a", 0.7, 0.5).Node("b", 0.3, 0.4).VM("vm0", "a", 3, 2).Pod("web0", "a", 0.3, 1),
	}
	for i := range 6 {
		node := string(rune('a' + i%3))
		parts = append(parts,
			fixture.VM(fmt.Sprint("vm", i)).On(node).Pool(fmt.Sprint("pool", i%2)).Label("tier", "gold").MigratedFrom("a", time.Duration(i)*time.Minute),
			fixture.Pod(fmt.Sprint("web", i)).On(node).App("web").NotReady().Hosted().Mounts("disk").
				Requests(corev1.ResourceName(fmt.Sprint("example.com/r", i)), "1").
				Placed(fixture.Apart(corev1.LabelTopologyZone, fixture.Matching("tier", "gold")), fixture.Selects("rack", node)),
			fixture.MigrationPolicy(fmt.Sprint("policy", i), migrationsv1.MigrationPolicySpec{
				Selectors:               &migrationsv1.Selectors{VirtualMachineInstanceSelector: map[string]string{"tier": "gold"}},
				CompletionTimeoutPerGiB: new(int64(i + 1)),
			}))
	}
	return fixture.Input(parts, fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{}))
}

func describe(s *usage.Cluster) []string {
	lines := []string{fmt.Sprint(s.Resources, s.Warnings)}
	for _, n := range s.Nodes {
		lines = append(lines, fmt.Sprint(n.Index, n.Name, *s.LoadOn(n)))
	}
	for _, w := range s.Workloads {
		lines = append(lines, fmt.Sprintln(w.Index, w, w.Pod.Name, nodeNames(w.Node, w.TargetNode), nodeNames(w.ReservedOn...),
			w.Unmovable, w.Busy, w.Requests, s.LoadOf(w).Use, w.Requirements.Index, w.Requirements.Selector, w.OwnerGroup.Unready, names(w.OwnerGroup.Members)))
		for _, budget := range w.Budgets() {
			lines = append(lines, budget.Name)
		}
		for _, quota := range w.Namespace.Quotas {
			lines = append(lines, quota.Name)
		}
		if w.VM != nil {
			lines = append(lines, fmt.Sprint(w.VM.Transfer, w.VM.Migrations))
		}
	}
	for _, t := range s.Terms {
		lines = append(lines, fmt.Sprintln(t.Index, t, names(t.DeclaredBy), names(t.Members), t.Topology.Names))
	}
	for _, f := range s.KubeVirt.InFlight {
		lines = append(lines, fmt.Sprint(f.VM, f.Stage))
	}
	return lines
}

func shuffle[T any](r *rand.Rand, list []T) {
	r.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func TestInputOrderLeavesNoTrace(t *testing.T) {
	want := describe(usage.Build(busyCluster()))
	for seed := range uint64(25) {
		r, in := rand.New(rand.NewPCG(seed, 0)), busyCluster()
		shuffle(r, in.Objects.Nodes)
		shuffle(r, in.Objects.Pods)
		shuffle(r, in.Objects.VMIs)
		shuffle(r, in.Objects.Migrations)
		shuffle(r, in.Objects.MigrationPolicies)
		shuffle(r, in.Objects.Budgets)
		shuffle(r, in.Objects.Quotas)
		check(t, fmt.Sprint("seed ", seed), want, describe(usage.Build(in)))
	}
}

func TestBuildLeavesItsInputAlone(t *testing.T) {
	in := busyCluster()
	usage.Build(in)
	check(t, "input", busyCluster(), in)
}

func TestEmptyInput(t *testing.T) {
	s := usage.Build(usage.Input{})
	if len(s.Nodes)+len(s.Workloads)+len(s.Warnings) > 0 || s.KubeVirt.Installed || s.Measured() {
		t.Errorf("got %+v, want an empty snapshot", s)
	}
}
