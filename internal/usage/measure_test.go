package usage_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// halfBusy reads 8 cores on a and 4 on b.
func halfBusy() *fixture.ReadingsBuilder {
	return fixture.Readings().Node("a", 0.5, 0.5).Node("b", 0.25, 0.25)
}

// cores gives the CPU in use by each known node and each workload.
type cores = map[string]float64

func coresIn(s *usage.Cluster, window usage.Window) cores {
	got := cores{}
	for _, n := range s.Nodes {
		if s.LoadOn(n).Known() {
			got[n.Name] = s.LoadOn(n).Mean[window].Use.CPU
		}
	}
	for _, w := range s.Workloads {
		got[w.Name] = s.LoadOf(w).Use[window].CPU
	}
	return got
}

func TestLoadIsPlacedWhereWorkloadsRunNow(t *testing.T) {
	const launcher, source = "virt-launcher-db-first", "virt-launcher-db-source"
	moved := func() *fixture.VMBuilder { return db().On("b").MigratedFrom("a", 0) }
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  cores
	}{
		"nothing has moved":           {fixture.Parts{db(), halfBusy().VM("db", "a", 3, 2)}, cores{"a": 8, "b": 4, "db": 3}},
		"a VM has just moved":         {fixture.Parts{moved(), halfBusy().VM("db", "a", 3, 2)}, cores{"a": 5, "b": 7, "db": 3}},
		"it moved half a window ago":  {fixture.Parts{moved(), halfBusy().VM("db", "a", 2, 2).For(0.5).VM("db", "b", 4, 2).For(0.5)}, cores{"a": 7, "b": 5, "db": 3}},
		"a VM has just started":       {fixture.Parts{db(), halfBusy().VM("db", "a", 4, 2).For(0.25)}, cores{"a": 11, "b": 4, "db": 4}},
		"a VM has stopped":            {fixture.Parts{web().On("b"), halfBusy().VM("db", "a", 3, 2).Pod("web", "b", 1, 1)}, cores{"a": 5, "b": 4, "web": 1}},
		"series without a node":       {fixture.Parts{moved(), halfBusy().VM("db", "", 3, 2)}, cores{"a": 8, "b": 4, "db": 3}},
		"a launcher is not added too": {fixture.Parts{moved(), halfBusy().VM("db", "a", 3, 2).Pod(source, "a", 3.1, 2)}, cores{"a": 5, "b": 7, "db": 3}},
		"a launcher stands in":        {fixture.Parts{db(), halfBusy().Pod(launcher, "a", 3, 2)}, cores{"a": 8, "b": 4, "db": 3}},
		"its source launcher finished": {
			fixture.Parts{moved(), fixture.Launcher("db", "source").On("a").Phase(corev1.PodSucceeded), halfBusy().Pod(source, "a", 3, 2)},
			cores{"a": 5, "b": 7, "db": 3},
		},
		"its source launcher was deleted": {
			fixture.Parts{moved(), halfBusy().Pod(source, "a", 4, 2).For(0.5).Pod(launcher, "b", 4, 2).For(0.5)}, cores{"a": 6, "b": 6, "db": 4},
		},
		"a replacement inherits its load": {
			fixture.Parts{fixture.Pod("web-new").On("b"), halfBusy().Pod("web-old", "a", 2, 1)}, cores{"a": 6, "b": 6, "web-new": 2},
		},
		"a dump without VMIs": {
			fixture.Parts{fixture.Launcher("db", "first").On("a"), halfBusy().VM("db", "a", 3, 2).Pod(launcher, "a", 3.1, 2)},
			cores{"a": 8, "b": 4, launcher: 3},
		},
		"a dump without VMIs, and no VM series": {
			fixture.Parts{fixture.Launcher("db", "first").On("a"), halfBusy().Pod(launcher, "a", 3, 2)}, cores{"a": 8, "b": 4, launcher: 3},
		},
		"a dump of one namespace": {
			fixture.Parts{db(), halfBusy().VM("db", "a", 3, 2).VM("unseen", "a", 4, 2).In("other").Pod("unseen", "b", 2, 1).In("other")},
			cores{"a": 8, "b": 4, "db": 3},
		},
		"a dump without pods": {
			fixture.Parts{db(), withoutPods, halfBusy().VM("db", "a", 3, 2).Pod("unseen", "a", 4, 1)}, cores{"a": 8, "b": 4, "db": 3},
		},
		"an emptied namespace": {fixture.Parts{halfBusy().Pod("gone", "a", 4, 1).For(0.5)}, cores{"a": 6, "b": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(tc.parts)
			check(t, "short window", tc.want, coresIn(s, usage.Short))
			check(t, "long window", tc.want, coresIn(s, usage.Long))
		})
	}
}

func TestMemoryMovesWithAVM(t *testing.T) {
	for name, tc := range map[string]struct {
		gib  float64
		want []float64
	}{
		"measured":              {2, []float64{30, 18, 2}},
		"known only by request": {0, []float64{32, 16, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(db().On("b"), halfBusy().VM("db", "a", 3, tc.gib).Dirtying(1e6))
			gib := func(u cluster.Use) float64 { return u.Memory / fixture.GiB }
			w := s.Workloads[0]
			check(t, "GiB on a, on b and in the VM", tc.want,
				[]float64{gib(s.LoadOn(s.Node("a")).Mean[usage.Short].Use), gib(s.LoadOn(s.Node("b")).Mean[usage.Short].Use), gib(s.LoadOf(w).Use[usage.Short])})
			check(t, "dirty rate", 1e6, s.LoadOf(w).DirtyRate)
		})
	}
}

func TestEachWindowHasItsOwnLoad(t *testing.T) {
	long := func() *fixture.ReadingsBuilder {
		return fixture.LongReadings().Node("a", 0.25, 0.5).Node("b", 0.25, 0.25)
	}
	short := halfBusy().VM("db", "a", 3, 2)
	check(t, "with series", cores{"a": 4, "b": 4, "db": 1}, coresIn(build(db(), short, long().VM("db", "a", 1, 2)), usage.Long))
	check(t, "without series", cores{"a": 4, "b": 4, "db": 3}, coresIn(build(db(), short, long()), usage.Long))
}

func TestLoadIsSharedBySize(t *testing.T) {
	vm := func(name string, vcpus uint32) fixture.Part { return fixture.VM(name).On("a").Size(vcpus, "4Gi") }
	for name, tc := range map[string]struct {
		parts   fixture.Parts
		want    cores
		warning string
	}{
		"by vCPUs": {fixture.Parts{vm("x", 12), vm("y", 4), halfBusy()}, cores{"a": 8, "b": 4, "x": 6, "y": 2}, "series for VMs"},
		"a VM by vCPUs, a pod by requests": {
			fixture.Parts{vm("x", 3), web().Requests(corev1.ResourceCPU, "1").Bare(), halfBusy()}, cores{"a": 8, "b": 4, "x": 6, "web": 2}, "series for VMs",
		},
		"no more than the series leave": {
			fixture.Parts{vm("x", 6), vm("y", 2), web(), halfBusy().Pod("web", "a", 6, 1)}, cores{"a": 8, "b": 4, "x": 1.5, "y": 0.5, "web": 6}, "series for VMs",
		},
		"a new VM is not given the host's own load": {
			fixture.Parts{vm("x", 7), vm("y", 1), halfBusy().VM("x", "a", 2, 1)}, cores{"a": 8, "b": 4, "x": 2, "y": 1}, "",
		},
		"pods":                        {fixture.Parts{web(), halfBusy()}, cores{"a": 8, "b": 4, "web": 8}, "series for pods"},
		"requests on an unknown node": {fixture.Parts{db().On("c"), halfBusy()}, cores{"a": 8, "b": 4, "db": 0.2}, ""},
		"requests without a source":   {fixture.Parts{db()}, cores{"db": 0.2}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(tc.parts)
			check(t, "cores", tc.want, coresIn(s, usage.Short))
			if got := strings.Join(s.Warnings, "\n"); !strings.Contains(got, tc.warning) || (got == "") != (tc.warning == "") {
				t.Errorf("got warnings %q, want %q", got, tc.warning)
			}
		})
	}
}

func TestUnknownIsNotIdle(t *testing.T) {
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  string
	}{
		"idle":       {fixture.Parts{fixture.Readings().Node("a", 0, 0)}, ""},
		"no source":  {nil, "there is no load source"},
		"missing":    {fixture.Parts{fixture.Readings()}, "it has no readings"},
		"stale":      {fixture.Parts{fixture.Readings().Unknown("a", "stale")}, "stale"},
		"no history": {fixture.Parts{halfBusy(), fixture.LongReadings()}, "it has no history"},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(tc.parts)
			check(t, "why", tc.want, s.LoadOn(s.Node("a")).Unknown)
		})
	}
}

func TestPressure(t *testing.T) {
	pressure := reading.Pressure{CPU: 0.1, Memory: 0.2, IO: 0.3}
	s := build(halfBusy().Pressure("a", pressure))
	check(t, "pressure", pressure, s.LoadOn(s.Node("a")).Mean[usage.Short].Pressure)
	check(t, "has pressure", []bool{true, false}, []bool{s.LoadOn(s.Node("a")).HasPressure, s.LoadOn(s.Node("b")).HasPressure})
}

func TestAWarningOfBothWindowsIsGivenOnce(t *testing.T) {
	check(t, "one window", []string{"partial"}, build(halfBusy().Warning("partial")).Warnings)
	check(t, "two windows", []string{"partial", "slow"},
		build(halfBusy().Warning("partial"), fixture.LongReadings().Warning("partial").Warning("slow")).Warnings)
}

func TestSettling(t *testing.T) {
	moved := func(since time.Duration) *fixture.VMBuilder { return db().On("b").MigratedFrom("a", since) }
	evicted := func(result move.Result, since time.Duration) fixture.Part {
		return fixture.History(move.Record{Action: move.Evict, Name: "old", From: "a", To: "c", Landed: "b", Result: result, Ended: fixture.Now.Add(-since)})
	}
	for name, tc := range map[string]struct {
		parts              fixture.Parts
		settling, relieved string
	}{
		"corrected by series":   {fixture.Parts{moved(time.Minute), halfBusy().VM("db", "a", 3, 2)}, "", "a"},
		"no series":             {fixture.Parts{moved(time.Minute), halfBusy()}, "a b", "a"},
		"series without a node": {fixture.Parts{moved(time.Minute), halfBusy().VM("db", "", 3, 2)}, "a b", "a"},
		"long ago":              {fixture.Parts{moved(6 * time.Minute), halfBusy()}, "", ""},
		"completed, but failed": {fixture.Parts{moved(time.Minute).With(func(v *vmi) { v.Status.MigrationState.Failed = true }), halfBusy()}, "", ""},
		"in flight":             {fixture.Parts{db(), fixture.Migration("m", "db").To("b"), halfBusy()}, "", "a"},
		"an eviction":           {fixture.Parts{evicted(move.Succeeded, time.Minute), halfBusy()}, "a b", "a"},
		"with pod series":       {fixture.Parts{evicted(move.Succeeded, time.Minute), halfBusy().Pod("old", "a", 1, 1)}, "", "a"},
		"a skipped eviction":    {fixture.Parts{evicted(move.Skipped, time.Minute), halfBusy()}, "", ""},
		"an old eviction":       {fixture.Parts{evicted(move.Succeeded, time.Hour), halfBusy()}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var settling, relieved []*cluster.Node
			s := build(tc.parts)
			for _, n := range s.Nodes {
				if s.LoadOn(n).Settling {
					settling = append(settling, n)
				}
				if s.LoadOn(n).Relieved {
					relieved = append(relieved, n)
				}
			}
			check(t, "settling", tc.settling, nodeNames(settling...))
			check(t, "relieved", tc.relieved, nodeNames(relieved...))
		})
	}
}

func TestAWorkloadYoungerThanTheLongWindowsEndIsNotGuessed(t *testing.T) {
	for name, tc := range map[string]struct {
		long *fixture.ReadingsBuilder
		a    float64
	}{
		"the node's reading lacks it": {halfBusy().VM("other", "b", 1, 2), 11},
		"no VM has series":            {halfBusy().Pod("web", "b", 1, 2), 8},
	} {
		in := fixture.Input(fixture.Nodes("a", "b"), db(), halfBusy().VM("db", "a", 3, 2).For(0.5))
		in.Readings.Long = fixture.Input(tc.long).Readings.Short
		if got := coresIn(usage.Build(in), usage.Long); got["db"] != 3 || got["a"] != tc.a {
			t.Errorf("%s: got %v, want 3 cores for db and %v on a", name, got, tc.a)
		}
	}
}
