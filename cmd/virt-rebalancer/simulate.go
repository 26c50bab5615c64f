package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/replay"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

// maxSimulatedNodes is the most that Kubernetes supports.
const maxSimulatedNodes = 5000

// simulateFlags say what load to replay, and under which policies.
type simulateFlags struct {
	trace    string
	layout   replay.Layout
	peak     peakFlag
	policies policyFlags
	since    sinceFlags
}

func newSimulate(con *console) *cobra.Command {
	f := simulateFlags{peak: 0.7}
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Replay recorded load under one or more policies",
		Long: `Replay recorded load in virtual time, through the real planner and cycle, and compare each
policy with doing nothing (none) and with the descheduler's KubeVirt profile (evict-baseline).
Nothing is changed. With no input, the load is a made-up day.

A trace is a CSV file with one row for each VM: vm, vcpus, memory_gib, and then its CPU use in percent of
its own vCPUs, in columns that are named by the minute: t0, t5, t10 and so on.`,
		Example: `  virt-rebalancer simulate

  # The current context's last day, from Prometheus
  virt-rebalancer simulate --since 24h

  # Two policies on your own load
  virt-rebalancer simulate --trace monday.csv --nodes 12 --config calm.yaml --config eager.yaml

  # As a web page, in one file
  virt-rebalancer simulate -o html > simulate.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd, con) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.trace, "trace", "", "a CSV `FILE` of recorded load, or - for standard input (default: a built-in day)")
	flags.IntVar(&f.layout.Nodes, "nodes", 20, "how many equal hosts the trace's VMs get")
	flags.Var(&f.peak, "peak-load", "size the hosts so that the cluster's peak CPU use is this, as 70% or 0.7")
	flags.Uint64Var(&f.layout.Seed, "seed", 1, "decides where the VMs start, and all else that is left to chance")
	flags.StringArrayVar(&f.policies.paths, "config", nil, "a policy `FILE`, or - for standard input; repeat it to compare several (default: the built-in policy)")
	f.since.addTo(cmd)
	con.addOutputOrPageFlag(cmd)
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, con *console) error {
	if err := f.since.check(cmd); err != nil {
		return err
	}
	paths := append([]string{f.trace, f.since.cluster.snapshot}, f.policies.paths...)
	if i := slices.Index(paths, stdinPath); i >= 0 && slices.Contains(paths[i+1:], stdinPath) {
		return badUsage("standard input can be read only once: give - to one --config, to --trace or to --snapshot")
	}
	contenders, warnings, err := f.contenders(cmd.Context(), con)
	if err != nil {
		return err
	}
	scenario, err := unlessInterrupted(cmd.Context(), func() (replay.Scenario, error) { return f.scenario(cmd, con) })
	if err != nil {
		return err
	}
	scenario.Warnings = append(scenario.Warnings, warnings...)
	if isTerminal(con.err) {
		fmt.Fprintf(con.err, "Replaying %.3g hours under %d policies...\n\n", scenario.Length.Hours(), len(contenders))
	}
	comparison, err := replay.Compare(cmd.Context(), scenario, contenders)
	if err != nil {
		return err
	}
	err = con.print(report.OfComparison(comparison))
	for _, r := range comparison.Runs {
		if len(r.Breaches) > 0 {
			err = errors.Join(err, fmt.Errorf("%s broke a promise %s (%d in all; -o json lists them)", r.Policy, r.Breaches[0], len(r.Breaches)))
		}
	}
	return err
}

// scenario picks the source of the cluster and its load.
func (f *simulateFlags) scenario(cmd *cobra.Command, con *console) (replay.Scenario, error) {
	if f.since.length > 0 {
		scenario, err := f.since.scenario(cmd, con)
		scenario.Spec.Seed = f.layout.Seed
		return scenario, err
	}
	if f.layout.Nodes < 2 || f.layout.Nodes > maxSimulatedNodes {
		return replay.Scenario{}, badUsage("--nodes is %d, and must be from 2 to %d", f.layout.Nodes, maxSimulatedNodes)
	}
	f.layout.PeakLoad = float64(f.peak)
	if !cmd.Flags().Changed("trace") {
		return replay.BuiltIn(f.layout.Seed).Scenario(f.layout)
	}
	trace, err := f.readTrace(con)
	if err != nil {
		return replay.Scenario{}, badUsage("read --trace %s: %w", f.trace, err)
	}
	scenario, err := trace.Scenario(f.layout)
	if err != nil {
		return scenario, usageError{err}
	}
	return scenario, nil
}

func (f *simulateFlags) readTrace(con *console) (*replay.Trace, error) {
	content := con.in
	if f.trace != stdinPath {
		file, err := os.Open(f.trace)
		if err != nil {
			return nil, errors.Unwrap(err) // the caller names the path
		}
		defer file.Close()
		content = file
	}
	return replay.ReadTrace(content)
}

// unlessInterrupted does not wait for work that an interrupt cannot end: opening or reading a pipe, or laying out a large trace.
func unlessInterrupted[T any](ctx context.Context, work func() (T, error)) (none T, err error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		return result, err
	}
}

// contenders are the baselines, and then each config on its own.
func (f *simulateFlags) contenders(ctx context.Context, con *console) (all []replay.Contender, warnings []string, err error) {
	files, err := f.policies.files(ctx, con.in)
	if err != nil {
		return nil, nil, err
	}
	all = replay.Baselines()
	if len(files) == 0 {
		return append(all, replay.Ours("default", policy.Default())), nil, nil
	}
	for i, file := range files {
		p, found, err := f.policies.policy(files[i : i+1])
		if err != nil {
			return nil, nil, err
		}
		if reflect.ValueOf(f.since.access).IsZero() {
			f.since.access = p.Prometheus
		}
		all, warnings = append(all, replay.Ours(runName(file.Name, all), p)), append(warnings, found...)
	}
	return all, warnings, nil
}

// runName is the file's name without folder and extension, and numbered if that is taken.
func runName(path string, taken []replay.Contender) string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	name := stem
	for n := 2; slices.ContainsFunc(taken, func(c replay.Contender) bool { return c.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}
