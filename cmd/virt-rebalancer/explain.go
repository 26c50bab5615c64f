package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newExplain(con *console) *cobra.Command {
	var in inputs
	cmd := &cobra.Command{
		Use:   "explain vm|pod|node/[NAMESPACE/]NAME",
		Short: "Say why a VM, pod or node is, or is not, being helped",
		Long: `Make the plan, and say what became of one VM, pod or node: its readings and thresholds, each goal's
finding, the best destinations, the reason against each other node, recent moves, and what would
unblock it. It writes nothing to the cluster.

A name without a namespace is looked for in all namespaces. --namespace also narrows what may move, as it
does for plan; NAMESPACE/NAME does not.`,
		Example: `  # Why does this VM stay where it is?
  virt-rebalancer explain vm/clusters-blue/blue-workers-x7k2p

  # What would 'plan -n shop' do with this pod?
  virt-rebalancer explain pod/web-5d9c7-abcde -n shop

  # Why is this host still hot?
  virt-rebalancer explain node/host-1 -o yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("name one VM, pod or node, as in vm/NAME")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"vm/", "pod/", "node/"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
		RunE: func(cmd *cobra.Command, args []string) error {
			return explain(cmd.Context(), con, &in, strings.Join(args, "/"))
		},
	}
	in.addTo(cmd)
	in.only.addTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

func explain(ctx context.Context, con *console, in *inputs, name string) error {
	subject, err := plan.ParseSubject(name)
	if err != nil {
		return usageError{err}
	}
	if subject.Kind != plan.OfNode {
		subject.Namespace = cmp.Or(subject.Namespace, in.only.namespace)
	}
	session, err := in.open(ctx, con)
	if err != nil {
		return err
	}
	// The preview decides whose load is read on a large cluster, so that this explains the plan that 'plan' shows.
	pass, err := session.Preview(ctx, cycle.Balance{})
	if err != nil {
		return err
	}
	_, explanation, err := plan.Explain(pass.State.Cluster, session.Policy, subject)
	if err != nil {
		return usageError{err}
	}
	return errors.Join(con.print(report.Explanation{Explanation: explanation}), pass.Err())
}
