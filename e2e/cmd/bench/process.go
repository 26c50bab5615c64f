package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

// cost is what runs of a program took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func (c cost) plus(other cost) cost {
	return cost{c.wall + other.wall, c.cpu + other.cpu, max(c.peakMiB, other.peakMiB)}
}

func (c cost) figures(requests int, answers traffic) []figure {
	return []figure{
		{"Wall time, s", 1, c.wall.Seconds()},
		{"CPU, s", 2, c.cpu.Seconds()},
		{"Peak memory, MiB", 0, c.peakMiB},
		{"API requests", 0, float64(requests)},
		{"Prometheus samples returned", 0, float64(answers.samples)},
		{"MB from Prometheus", 2, answers.megabytes()},
	}
}

// ourCommand runs virt-rebalancer under a policy, with no environment but the sandbox's.
func (b bench) ourCommand(ctx context.Context, sb *sandbox.Sandbox, prometheusURL, policy string, args ...string) (*exec.Cmd, error) {
	path := filepath.Join(sb.Dir, "our-policy.yaml")
	cmd := exec.CommandContext(ctx, b.ours, append(args, "--config", path)...)
	cmd.Env = []string{"HOME=" + sb.Dir, "KUBECONFIG=" + sb.ControlPlane.Kubeconfig(controlplane.Program), "PROMETHEUS_URL=" + prometheusURL}
	return cmd, os.WriteFile(path, []byte(policy), 0o600)
}

// measure runs a command to its end. Memory is polled, because the peak that the kernel reports
// of a child starts at its parent's.
func measure(cmd *exec.Cmd) (cost, error) {
	var c cost
	var logs bytes.Buffer
	cmd.Stderr = &logs
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for polls := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-polls:
			c.peakMiB = max(c.peakMiB, memoryMiB(cmd.Process.Pid, "VmHWM"))
		case err := <-ended:
			if err != nil {
				return c, fmt.Errorf("%s: %w\n%s", cmd.Path, err, &logs)
			}
			c.wall, c.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return c, nil
		}
	}
}

// memoryMiB reads a field of /proc/PID/status. It is 0 once the process has ended.
func memoryMiB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kiB float64
	_, _ = fmt.Sscan(rest, &kiB)
	return kiB / 1024
}

// cpuSoFar is the user and system time of a running process.
func cpuSoFar(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var total time.Duration
	afterName := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	for _, field := range afterName[11:13] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}

// requestsSince returns what the measured programs have asked of the API server.
func requestsSince(sb *sandbox.Sandbox, since time.Time) ([]controlplane.Request, error) {
	all, err := sb.ControlPlane.Audit(controlplane.Program)
	var recent []controlplane.Request
	for _, request := range all {
		if !request.Time.Before(since) {
			recent = append(recent, request)
		}
	}
	return recent, err
}

// madeBy tells apart the requests of programs that run at once.
func madeBy(who side, requests []controlplane.Request) []controlplane.Request {
	return slices.DeleteFunc(requests, func(r controlplane.Request) bool {
		return strings.Contains(r.Agent, string(theirs)) != (who == theirs)
	})
}
