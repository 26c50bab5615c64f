package usage_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

type vmi = virtv1.VirtualMachineInstance

func web() *fixture.PodBuilder { return fixture.Pod("web").On("a").App("web") }
func db() *fixture.VMBuilder   { return fixture.VM("db").On("a") }

var withoutPods = fixture.Edit(func(in *usage.Input) { in.Objects.Pods = nil })

func build(parts ...fixture.Part) *usage.Cluster {
	return fixture.Snapshot(fixture.Nodes("a", "b", "c"), fixture.Parts(parts))
}

func check[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 1e-9)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func nodeNames(nodes ...*cluster.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return strings.Join(names, " ")
}

func TestTwoReadingsOfOneSnapshotStandApart(t *testing.T) {
	first := build(db(), halfBusy().VM("db", "a", 3, 2).Warning("partial"))
	second := usage.Measure(first.Snapshot, fixture.Input(fixture.Readings().Node("b", 0.5, 0.5)).Readings)
	check(t, "first", cores{"a": 8, "b": 4, "db": 3}, coresIn(first, usage.Short))
	check(t, "second", cores{"b": 8, "db": 0.2}, coresIn(second, usage.Short))
	check(t, "warnings of the second", nil, second.Warnings)
}
