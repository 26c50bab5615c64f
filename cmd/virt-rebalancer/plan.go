package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newPlan(con *console) *cobra.Command {
	var in inputs
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would move, where and why",
		Long: `Show what would move, where and why, and what has to stay. It writes nothing to the cluster.

The plan lists all of the moves that are needed, in waves that keep to the migration limits.`,
		Example: `  # The current context, under its own policy or else the built-in policy
  virt-rebalancer plan

  # Another policy, with load from a Prometheus of your choice
  virt-rebalancer plan --config policy.yaml --prometheus-url http://localhost:9090

  # Move only the web tier of one namespace
  virt-rebalancer plan -n shop -l tier=web

  # A saved cluster, as JSON
  kubectl get nodes,namespaces,pods,pvc,pv,csinodes,quota,svc,pdb,vmi,vmim,migrationpolicies,kubevirt \
    -A -o json > cluster.json
  virt-rebalancer plan --snapshot cluster.json -o json

  # As a web page, in one file
  virt-rebalancer plan -o html > plan.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			session, err := in.open(cmd.Context(), con)
			if err != nil {
				return err
			}
			return preview(cmd.Context(), con, session, cycle.Balance{}, report.Preview)
		},
	}
	in.addTo(cmd)
	in.only.addTo(cmd)
	con.addOutputOrPageFlag(cmd)
	return cmd
}

// preview prints the plan even if a load source has failed, and then returns that failure.
func preview(ctx context.Context, con *console, session *live.Session, task cycle.Task, mode report.Mode) error {
	pass, err := session.Preview(ctx, task)
	if err != nil {
		return err
	}
	document := report.OfPlan(pass.Plan, mode)
	document.Cluster = session.ClusterName()
	return errors.Join(con.print(document), pass.Err())
}
