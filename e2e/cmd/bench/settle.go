package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const (
	mostCycles = 25
	// evictionsPerCycle is the limit of OpenShift's KubeVirt profile, which binds both programs.
	evictionsPerCycle = 5
)

// compare gives each program a fresh cluster from each seed.
func (b bench) compare(ctx context.Context, s scenario) error {
	results := newTable(s.title)
	for seed := b.firstSeed; seed < b.firstSeed+uint64(s.runs); seed++ {
		for _, who := range b.sides() {
			figures, err := b.settle(ctx, s, who, s.cluster(seed))
			if err != nil {
				return fmt.Errorf("%s, seed %d: %w", who, seed, err)
			}
			results.add(who, figures)
		}
	}
	fmt.Print(results)
	return nil
}

// settle runs cycles until one moves nothing. Before each, Prometheus shows the placement as
// long settled, so that neither program waits for its readings or is misled by them.
func (b bench) settle(ctx context.Context, s scenario, who side, cluster sandbox.Cluster) (_ []figure, err error) {
	sb, err := sandbox.Start(ctx, cluster, sandbox.Options{Metrics: sandbox.MetricsOptions{Step: time.Minute, MissingHosts: s.missing}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sb.Stop()) }()
	tap := newTap(sb.Prometheus.URL())
	defer tap.Close()
	moves := func() int { return len(sb.KubeVirt.Migrations()) + len(sb.KubeVirt.Stopped()) }
	var total cost
	cycles := 0
	for ; cycles < mostCycles; cycles++ {
		before := moves()
		one, err := b.cycle(ctx, sb, tap, s, who)
		if err != nil {
			return nil, err
		}
		if total = total.plus(one); moves() == before {
			break
		}
		if err := sb.Metrics.Settle(ctx); err != nil {
			return nil, err
		}
	}
	requests, err := requestsSince(sb, time.Time{})
	_, samples := tap.seen()
	return slices.Concat(moved(sb), []figure{{"Cycles that moved", 0, float64(cycles)}, s.balance(sb)}, total.figures(len(requests), samples)), err
}

// cycle runs a program once. Its wall time lasts until the migrations have ended.
func (b bench) cycle(ctx context.Context, sb *sandbox.Sandbox, tap *tap, s scenario, who side) (c cost, err error) {
	if who == theirs && s.softTaints {
		if err := softTaint(ctx, sb); err != nil {
			return c, err
		}
	}
	var cmd *exec.Cmd
	if who == ours {
		cmd, err = b.ourCommand(ctx, sb, tap.URL, s.policy, "rebalance", "--keep-taints")
	} else {
		cmd, err = b.theirCommand(ctx, sb, tap.URL, s.profiles, evictionsPerCycle)
	}
	if err != nil {
		return c, err
	}
	began := time.Now()
	if c, err = measure(cmd); err != nil {
		return c, err
	}
	err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) { return atRest(ctx, sb) })
	if err != nil {
		return c, fmt.Errorf("wait for the migrations to end: %w", err)
	}
	c.wall = time.Since(began)
	return c, nil
}

// atRest asks the API server, since the model's watch may not show the last eviction yet.
func atRest(ctx context.Context, sb *sandbox.Sandbox) (bool, error) {
	vmis, err := sb.Virt.VirtualMachineInstances(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(vmis.Items, func(vmi virtv1.VirtualMachineInstance) bool { return vmi.IsMarkedForEviction() }) &&
		!slices.ContainsFunc(sb.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.Ended.IsZero() }), nil
}

func moved(sb *sandbox.Sandbox) []figure {
	migrations, bytes := sb.KubeVirt.Migrations(), int64(0)
	for _, migration := range migrations {
		if vmi := sb.KubeVirt.VMI(migration.VM); vmi != nil {
			bytes += kubevirt.GuestMemory(vmi)
		}
	}
	return []figure{
		{"Migrations", 0, float64(len(migrations))},
		{"Guest memory moved, GiB", 0, float64(bytes) / sandbox.GiB},
		{"VMs stopped", 0, float64(len(sb.KubeVirt.Stopped()))},
	}
}
