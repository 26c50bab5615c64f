package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// measuredCycles follow a controller's first, which pays for the start.
const measuredCycles = 2

func (b bench) compareRunning(ctx context.Context, sb *sandbox.Sandbox) error {
	results := newTable(fmt.Sprintf("%d nodes, a running controller", b.nodes))
	for range b.runs {
		for _, who := range b.sides() {
			figures, err := b.running(ctx, sb, who)
			if err != nil {
				return fmt.Errorf("%s as a controller: %w", who, err)
			}
			results.add(who, figures)
		}
	}
	fmt.Print(results)
	return nil
}

// running measures from a point in the first cycle to the same point in a later one: for us its
// end, and for the descheduler its one query.
func (b bench) running(ctx context.Context, sb *sandbox.Sandbox, who side) ([]figure, error) {
	tap := newTap(sb.Prometheus.URL())
	defer tap.Close()
	addresses, err := program.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	args := []string{"--descheduling-interval", b.interval.String()}
	cycles := func() int { queries, _ := tap.seen(); return len(queries) }
	if who == ours {
		args = append(args, "run", "--mode", "Predictive", "--leader-elect=false", "--metrics-bind-address", addresses[0].String())
		cycles = func() int { return ourCycles(addresses[0].String()) }
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := b.largeCommand(ctx, sb, tap.URL, who, args...)
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() { cancel(); _ = cmd.Wait() }() // it ends by being killed
	first, err := b.awaitCycle(ctx, 1, cycles, cmd.Process.Pid, tap)
	if err != nil {
		return nil, err
	}
	last, err := b.awaitCycle(ctx, 1+measuredCycles, cycles, cmd.Process.Pid, tap)
	if err != nil {
		return nil, err
	}
	requests, err := requestsSince(sb, first.at)
	return []figure{
		{"CPU a cycle, s", 2, (last.cpu - first.cpu).Seconds() / measuredCycles},
		{"Memory at the end, MiB", 0, memoryMiB(cmd.Process.Pid, "VmRSS")},
		{"Peak memory, MiB", 0, memoryMiB(cmd.Process.Pid, "VmHWM")},
		{"API requests a cycle", 1, float64(len(requests)) / measuredCycles},
		{"Prometheus samples returned a cycle", 0, float64(last.samples-first.samples) / measuredCycles},
	}, err
}

// mark is what a controller has used so far.
type mark struct {
	at      time.Time
	cpu     time.Duration
	samples int
}

func (b bench) awaitCycle(ctx context.Context, n int, cycles func() int, pid int, tap *tap) (mark, error) {
	// Each look at our metrics costs us CPU, so it looks seldom.
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, time.Duration(n)*(time.Minute+b.interval), false,
		func(context.Context) (bool, error) { return cycles() >= n, nil })
	if err != nil {
		return mark{}, fmt.Errorf("wait for cycle %d: %w", n, err)
	}
	_, samples := tap.seen()
	cpu, err := cpuSoFar(pid)
	return mark{time.Now(), cpu, samples}, err
}

// ourCycles is 0 until the controller answers.
func ourCycles(address string) (n int) {
	resp, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body)
	_, rest, _ := strings.Cut(string(page), `cycles_total{result="success"}`)
	_, _ = fmt.Sscan(rest, &n)
	return n
}
