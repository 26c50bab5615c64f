package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	perNode, vmsPerNode = 30, 10
	// A family has its replicas on consecutive hosts of a rack, or on fewer where it is piled up.
	rack = 10
)

// shape is a kind of cluster. Each node has 16 cores and 64 GiB.
type shape struct {
	name string
	// pile is the number of a family's replicas on one host.
	pile int
	// hot is the load of every fifth host, against 30% on the rest.
	hot float64
	// vmMemory fills the hosts, and apart gives every family a required anti-affinity.
	vmMemory string
	apart    bool
	// past gives the VMs three days of samples.
	past bool
}

var shapes = []shape{
	{name: "balanced", pile: 1, hot: 0.3, vmMemory: "2Gi"},
	{name: "skewed", pile: 5, hot: 0.85, vmMemory: "2Gi"},
	{name: "full", pile: 1, hot: 0.85, vmMemory: "5Gi", apart: true},
	{name: "varying", pile: 1, hot: 0.85, vmMemory: "2Gi", past: true},
}

func (s shape) input(nodes int) usage.Input {
	random, readings := rand.New(rand.NewPCG(1, 1)), f.Readings()
	var parts f.Parts
	for n := range nodes {
		host, load := fmt.Sprintf("host-%04d", n), 0.28+0.04*random.Float64()
		if n%5 == 0 {
			load += s.hot - 0.3
		}
		memory := s.vmMemory
		if s.apart && n%25 == 1 {
			memory = "4Gi" // one host in 25 has room for two more
		}
		parts = append(parts, f.Node(host).Zone(fmt.Sprint("zone-", n%3)))
		readings.Node(host, load, 0.6)
		for i := range perNode {
			namespace, name := fmt.Sprint("team-", n/rack), fmt.Sprintf("w-%d-%d", n, i)
			family := fmt.Sprintf("app-%d-%d", i/s.pile, n%s.pile)
			rule := f.Spreads(corev1.LabelHostname, corev1.ScheduleAnyway, f.Matching("family", family))
			if s.apart {
				rule = f.Apart(corev1.LabelHostname, f.Matching("family", family))
			}
			if i < vmsPerNode {
				parts = append(parts, f.VM(name).In(namespace).On(host).Size(2, memory).Pool(family).Label("family", family).Placed(rule))
				readings.VM(name, host, 16*load*0.16*random.Float64(), 2).In(namespace)
			} else {
				parts = append(parts, f.Pod(name).In(namespace).On(host).App(family).Requests("memory", "512Mi").Label("family", family).Placed(rule))
				readings.Pod(name, host, 16*load*0.01*random.Float64(), 0.4).In(namespace)
			}
		}
	}
	in := f.Input(parts, readings)
	if s.past {
		in.Readings.Past = f.NoisyPast(in.Readings.Short, reading.PastSteps, random)
	}
	return in
}

func BenchmarkScale(b *testing.B) {
	for _, s := range shapes {
		for _, nodes := range []int{50, 500, 5000} {
			b.Run(fmt.Sprintf("%s/%d", s.name, nodes), func(b *testing.B) { benchmarkStages(b, s.input(nodes)) })
		}
	}
}

func benchmarkStages(b *testing.B, in usage.Input) {
	b.Run("snapshot", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			usage.Build(in)
		}
	})
	snapshot := usage.Build(in)
	b.Run("fit", func(b *testing.B) {
		checker := fit.New(ledger.New(snapshot), policy.Default())
		b.ReportAllocs()
		for b.Loop() {
			for _, w := range snapshot.Workloads[:perNode] {
				probe := checker.Probe(w)
				for _, n := range snapshot.Nodes {
					probe.Fits(n, move.Ordinary)
				}
			}
		}
	})
	b.Run("plan", func(b *testing.B) {
		var made *plan.Plan
		b.ReportAllocs()
		for b.Loop() {
			made = plan.Make(snapshot, policy.Default())
		}
		b.ReportMetric(float64(len(made.Moves)), "moves")
		b.ReportMetric(float64(len(made.Blocked)), "blocked")
	})
}

func TestAPlanThatRunsOutOfTimeIsTheStartOfTheWholeOne(t *testing.T) {
	snapshot, asked := usage.Build(shapes[1].input(rack)), 0
	whole := plan.Make(snapshot, policy.Default())
	part := plan.MakeUntil(snapshot, policy.Default(), plan.Pending{}, func() bool { asked++; return asked > 3 })
	if len(part.Moves) != 3 || !strings.Contains(strings.Join(part.Warnings, "\n"), "time budget") {
		t.Fatalf("got %d moves and the warnings %q, want 3 and a warning of the budget", len(part.Moves), part.Warnings)
	}
	for _, m := range part.Moves {
		if !slices.ContainsFunc(whole.Moves, func(other move.Move) bool { return other.Name == m.Name && other.To == m.To }) {
			t.Errorf("the whole plan lacks %+v", m)
		}
	}
}

// BenchmarkLayout is what a cycle spends on the snapshot of 1,000 nodes, with one pod replaced and with none.
func BenchmarkLayout(b *testing.B) {
	in := shapes[0].input(1000).Input
	for _, name := range []string{"changed", "quiet"} {
		b.Run(name, func(b *testing.B) {
			var layouts cluster.Layouts
			layouts.Build(in)
			b.ReportAllocs()
			for b.Loop() {
				in.Now, in.Objects.Pods = in.Now.Add(time.Second), slices.Clone(in.Objects.Pods)
				if name == "changed" {
					in.Objects.Pods[0] = new(*in.Objects.Pods[0])
				}
				layouts.Build(in)
			}
		})
	}
}
