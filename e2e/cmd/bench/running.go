package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// warmUp is the number of cycles that pay for a controller's start.
const warmUp = 2

// compareRunning runs both controllers at once, as they mostly wait. Each starts when the one before has read the cluster.
func (b bench) compareRunning(ctx context.Context, sb *sandbox.Sandbox) error {
	results := newTable(fmt.Sprintf("%d nodes, a running controller", b.nodes))
	for range b.runs {
		figures := make([][]figure, len(b.sides()))
		group, ctx := errgroup.WithContext(ctx)
		for i, who := range b.sides() {
			started := make(chan struct{})
			group.Go(func() (err error) {
				if figures[i], err = b.running(ctx, sb, who, started); err != nil {
					return fmt.Errorf("%s as a controller: %w", who, err)
				}
				return nil
			})
			select {
			case <-started:
			case <-ctx.Done():
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, who := range b.sides() {
			results.add(who, figures[i])
		}
	}
	fmt.Print(results)
	return nil
}

// running measures from the pause after one cycle to that after a later one. It knows
// a cycle by its queries, since to ask a program would add to that program's CPU.
func (b bench) running(ctx context.Context, sb *sandbox.Sandbox, who side, started chan<- struct{}) ([]figure, error) {
	tap := newTap(sb.Prometheus.URL())
	defer tap.Close()
	addresses, err := program.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	args := []string{"--descheduling-interval", b.interval.String()}
	if who == ours {
		// In a namespace that exists, it keeps its Lease as it does when installed.
		args = append(args, "run", "--mode", "Predictive", "--leader-elect=false", "--state-namespace", "default",
			"--metrics-bind-address", addresses[0].String())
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
	pid := cmd.Process.Pid
	if _, err := b.awaitPause(ctx, 1, pid, tap); err != nil {
		return nil, err
	}
	close(started)
	first, err := b.awaitPause(ctx, warmUp, pid, tap)
	if err != nil {
		return nil, err
	}
	last, err := b.awaitPause(ctx, warmUp+b.cycles, pid, tap)
	if err != nil {
		return nil, err
	}
	requests, err := requestsSince(sb, first.at)
	cycles := float64(b.cycles)
	figures := []figure{
		{"CPU a cycle, s", 2, (last.cpu - first.cpu).Seconds() / cycles},
		{"Memory between cycles, MiB", 0, memoryMiB(pid, "VmRSS")},
		{"Peak memory, MiB", 0, memoryMiB(pid, "VmHWM")},
		{"API requests a cycle", 1, float64(len(madeBy(who, requests))) / cycles},
		{"Prometheus samples returned a cycle", 0, float64(last.samples-first.samples) / cycles},
		{"MB from Prometheus a cycle", 2, (last.megabytes() - first.megabytes()) / cycles},
	}
	// A cycle that fails would be cheap for the wrong reason.
	if who == ours && err == nil && goodCycles(addresses[0].String()) < warmUp+b.cycles {
		err = errors.New("some cycles failed")
	}
	return figures, err
}

// mark is what a controller has used so far.
type mark struct {
	at  time.Time
	cpu time.Duration
	traffic
}

// awaitPause returns when the nth cycle's queries are well past, and the next cycle is well ahead.
func (b bench) awaitPause(ctx context.Context, n int, pid int, tap *tap) (mark, error) {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Duration(n)*(time.Minute+b.interval), false,
		func(context.Context) (bool, error) { return tap.endedBursts(b.interval/3) >= n, nil })
	if err != nil {
		return mark{}, fmt.Errorf("wait for cycle %d: %w", n, err)
	}
	_, answers := tap.seen()
	cpu, err := cpuSoFar(pid)
	return mark{time.Now(), cpu, answers}, err
}

// goodCycles is 0 if the controller does not answer.
func goodCycles(address string) (n int) {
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
