package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const stdoutPath = "-"

type snapshotCommand struct {
	*console
	inputs    inputs
	anonymize bool
}

func newSnapshot(con *console) *cobra.Command {
	c := &snapshotCommand{console: con}
	cmd := &cobra.Command{
		Use:   "snapshot FILE",
		Short: "Save the cluster and its load, without secrets",
		Long: `Save all that a plan is made from: objects, load, the history of moves, the time, any pause, and the cluster's
KubeDescheduler and RebalancePolicy. Given to --snapshot, the file yields the same plan without a cluster.

It keeps only what the planner reads: no environment values, commands, cloud-init data or other annotations.
FILE is written whole or not at all, and only you can read it; - is standard output.`,
		Example: `  # Save now, and plan later or elsewhere
  virt-rebalancer snapshot cluster.json
  virt-rebalancer plan --snapshot cluster.json

  # For a bug report: replace the names
  virt-rebalancer snapshot --anonymize - | gzip > report.json.gz`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&c.anonymize, "anonymize", false,
		"replace names, keeping their order and which namespaces are protected; namespaces that a --config lists keep their names")
	c.inputs.addTo(cmd)
	return cmd
}

func (c *snapshotCommand) run(ctx context.Context, path string) error {
	if path == "" {
		return badUsage("FILE is empty: name a file, or give - for standard output")
	}
	session, err := c.inputs.open(ctx, c.console)
	if err != nil {
		return err
	}
	file, err := session.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := c.addPolicy(ctx, session, file); err != nil {
		return err
	}
	for _, warning := range append(slices.Clone(file.Warnings), file.LoadFault) {
		if warning != "" {
			c.log.Warn(warning)
		}
	}
	if c.anonymize {
		if file, err = c.anonymized(session, file); err != nil {
			return err
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case path == stdoutPath:
		return file.Write(c.out)
	}
	if err := file.Save(path); err != nil {
		return err
	}
	c.log.Info("saved the snapshot", zap.String("file", path), zap.Int("nodes", len(file.Objects.Nodes)), zap.Int("vms", len(file.Objects.VMIs)))
	return nil
}

func (c *snapshotCommand) configured() bool { return len(c.inputs.policy.paths) > 0 }

func (c *snapshotCommand) addPolicy(ctx context.Context, session *live.Session, file *saved.File) error {
	own, err := session.ClusterPolicy(ctx)
	if err == nil {
		err = file.SetPolicy(own...)
	}
	if err != nil && c.configured() {
		c.log.Warn("the snapshot lacks some of the cluster's own policy", zap.Error(err))
		return nil
	}
	return err
}

// anonymized also plans both files, since a policy can tell names apart in ways that aliases do not keep.
func (c *snapshotCommand) anonymized(session *live.Session, file *saved.File) (*saved.File, error) {
	var listed policy.Namespaces
	if c.configured() {
		listed = session.Policy.Namespaces
	}
	hidden, alias := file.Anonymize(listed)
	hiddenPolicy := session.Policy
	if !c.configured() {
		own, err := hidden.Policy()
		if err != nil {
			return nil, err
		}
		if hiddenPolicy, _, err = c.inputs.policy.policy(own); err != nil {
			return nil, err
		}
	}
	planOf := func(f *saved.File, p policy.Policy) *plan.Plan {
		in := f.Input()
		in.Schedulers = p.Schedulers
		return plan.Make(usage.Build(in), p)
	}
	before, after := planOf(file, session.Policy), planOf(hidden, hiddenPolicy)
	if !slices.EqualFunc(before.Moves, after.Moves, func(a, b move.Move) bool {
		return alias(a.Namespace) == b.Namespace && alias(a.Name) == b.Name && alias(a.To) == b.To && a.Wave == b.Wave && a.Mode == b.Mode
	}) {
		c.log.Warn("the anonymized snapshot gives other moves than the cluster does; labels, taints, classes and the namespaces of workload rules that a --config names have aliases in it")
	}
	return hidden, nil
}
