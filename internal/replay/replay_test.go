package replay

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

func laidOut(t testing.TB, trace *Trace, nodes int) Scenario {
	t.Helper()
	s, err := trace.Scenario(Layout{Nodes: nodes, PeakLoad: 0.7, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func allThree(t testing.TB, s Scenario) []Run {
	t.Helper()
	c, err := Compare(t.Context(), s, append(Baselines(), Ours("default", policy.Default())))
	if err != nil {
		t.Fatal(err)
	}
	return c.Runs
}

func saturate(s Scenario, host string, from time.Duration) {
	for _, vm := range s.Spec.VMs {
		for i, step := range vm.Steps {
			if vm.Host == host && step.At.Duration >= from {
				vm.Steps[i].Busy = vm.Cores
			}
		}
	}
}

func TestThePlannerCannotSeeTheFuture(t *testing.T) {
	const fork = 2 * time.Hour
	moves := func(surge bool) (before, after []sim.Started) {
		trace := BuiltIn(1)
		trace.VMs, trace.Length = trace.VMs[:40], fork+time.Hour
		s := laidOut(t, trace, 5)
		if surge {
			saturate(s, "host-1", fork)
		}
		w, err := Ours("default", policy.Default()).play(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range w.Moves() {
			if m.At <= fork+readingLag {
				before = append(before, m)
			} else {
				after = append(after, m)
			}
		}
		return before, after
	}
	calmBefore, calmAfter := moves(false)
	surgeBefore, surgeAfter := moves(true)
	if len(calmBefore) == 0 || !slices.Equal(calmBefore, surgeBefore) {
		t.Errorf("want the same moves, and some, until the surge shows; got\n%v\n%v", calmBefore, surgeBefore)
	}
	if slices.Equal(calmAfter, surgeAfter) {
		t.Error("the surge changed nothing, even once it showed")
	}
}

func TestRatiosOnRealTraces(t *testing.T) {
	folder := os.Getenv("TRACES")
	if folder == "" {
		t.Skip("set TRACES to a folder with bitbrains.csv and planetlab.csv")
	}
	for _, name := range []string{"bitbrains", "planetlab"} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(folder, name+".csv"))
			if err != nil {
				t.Fatal(err)
			}
			runs := allThree(t, laidOut(t, mustRead(t, string(data)), 20))
			for _, r := range runs {
				t.Logf("%s: %d migrations, %.0f GiB, excess %.1f, unserved %.4f", r.Policy, r.Migrations, r.GiBMoved, r.ExcessLoad, r.UnservedCPU)
			}
			base, ours := runs[1], runs[2]
			if 10*ours.Migrations > base.Migrations || ours.GiBMoved > 0.2*base.GiBMoved || ours.ExcessLoad > 0.6*base.ExcessLoad || ours.UnservedCPU > base.UnservedCPU {
				t.Error("want at most 0.1 of the baseline's migrations, 0.2 of its GiB, 0.6 of its excess load and its unserved CPU")
			}
			if len(ours.Breaches) > 0 {
				t.Errorf("broken promises: %v", ours.Breaches)
			}
		})
	}
}

func BenchmarkDayOf400VMs(b *testing.B) {
	trace := BuiltIn(1)
	for _, vm := range BuiltIn(2).VMs {
		vm.Name += "-b"
		trace.VMs = append(trace.VMs, vm)
	}
	s := laidOut(b, trace, 20)
	for b.Loop() {
		allThree(b, s)
	}
}

// BenchmarkTrace replays the file in TRACE on 20 hosts, as simulate does.
func BenchmarkTrace(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("TRACE"))
	if err != nil {
		b.Skip("TRACE names no file of recorded load: ", err)
	}
	trace, err := ReadTrace(bytes.NewReader(data))
	if err != nil {
		b.Fatal(err)
	}
	for s := laidOut(b, trace, 20); b.Loop(); {
		allThree(b, s)
	}
}

func mustRead(t *testing.T, text string) *Trace {
	t.Helper()
	trace, err := ReadTrace(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestTraceAsASpreadsheetSavesIt(t *testing.T) {
	want := &Trace{Times: []time.Duration{0, 5 * time.Minute}, Length: 10 * time.Minute, VMs: []VM{{"a", 2, 0.5, []float64{1.5, 20}}}}
	for _, text := range []string{
		"vm,vcpus,memory_gib,t0,t5\na,2,0.5,1.5,20\n",
		"\ufeffMonday;;;;\r\n;;;;\r\nVM;vCPUs;Memory_GiB;T0;T5\r\n\r\na;2;0,5;1,5;20\r\n;;;;\r\n",
		"t5\tt0\tvm\tvcpus\tmemory_gib\t\n20%\t1.5\ta\t2\t0.5\t\n",
	} {
		if diff := cmp.Diff(want, mustRead(t, text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestBadTraceRowsAreRefusedWithTheirLine(t *testing.T) {
	for _, bad := range []string{"b,2,4,1", "b,2,4,1,2,3", "b,2,4,x,2", "b,2,4,NaN,2", "b,2,4,-1,2", "b,0,4,1,2", `b,2,"1,024",1,2`, "a,2,4,1,2"} {
		_, err := ReadTrace(strings.NewReader("Title\nvm,vcpus,memory_gib,t0,t5\n\na,2,4,1,2\n" + bad))
		if err == nil || !strings.HasPrefix(err.Error(), "line 5:") {
			t.Errorf("%s: got %v, want an error on line 5", bad, err)
		}
	}
}

func TestAGapIsUnknownAndNotIdle(t *testing.T) {
	s := laidOut(t, mustRead(t, "vm,vcpus,memory_gib,t0,t5,t10\na,2,4,50,,50\nb,2,4,50,50,50\n"), 2)
	w, err := sim.New(s.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{0, 1, 0} {
		if err := w.Sleep(t.Context(), 4*time.Minute); err != nil {
			t.Fatal(err)
		}
		if got := w.HostLoad(time.Minute).Unknown; len(got) != want {
			t.Errorf("at %s the unknown hosts are %v, want %d", w.Elapsed(), got, want)
		}
	}
	if diff := cmp.Diff(w.DemandAt(0), w.DemandAt(7*time.Minute)); diff != "" {
		t.Errorf("the gap changed the demand:\n%s", diff)
	}
}

func TestScores(t *testing.T) {
	var got Run
	got.scoreLoad(func(time.Duration) []sim.Demand { return []sim.Demand{{Cores: 10, Wanted: 14}, {Cores: 10, Wanted: 2}} }, time.Minute)
	got.scoreMoves([]sim.Migrated{{GiB: 2}, {GiB: 2, Started: time.Hour, Ended: time.Hour}, {GiB: 2, Started: 3 * time.Hour}})
	want := Run{Migrations: 3, GiBMoved: 6, ExcessLoad: 50, UnservedCPU: 0.25, RepeatMoves: 1, Series: Series{time.Minute, []float64{1.4}, []float64{0.8}}}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptDoesNotWaitForACycle(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	deaf := Contender{Name: "deaf", interval: time.Minute, join: func(*sim.World, uint64) func(context.Context) error {
		return func(context.Context) error {
			interrupt()
			<-t.Context().Done()
			return nil
		}
	}}
	trace := BuiltIn(1)
	trace.VMs = trace.VMs[:10]
	if _, err := Compare(ctx, laidOut(t, trace, 2), []Contender{deaf}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
