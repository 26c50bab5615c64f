package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newConfig(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check and print policies",
		Example: "  virt-rebalancer config view --config policy.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigView(con))
	return cmd
}

type viewCommand struct {
	*console
	cluster clusterFlags
	policy  policyFlags
	output  viewFormat
}

func newConfigView(con *console) *cobra.Command {
	c := &viewCommand{console: con, output: viewFormat(report.YAML)}
	cmd := &cobra.Command{
		Use:   "view",
		Short: "Print the merged policy as a RebalancePolicy",
		Long: `Check the configs, merge them, and print the result as a RebalancePolicy, which loads to the same policy.
With --config it reads no cluster. Without it, it prints the cluster's policy, or the built-in one if the cluster has none
or no cluster is configured. A URL's password and the headers' values are masked.`,
		Example: `  # The policy that 'plan' would use
  virt-rebalancer config view

  # The built-in policy
  virt-rebalancer config view --kubeconfig /dev/null

  # Turn a descheduler's config into a RebalancePolicy
  virt-rebalancer config view --config descheduler.yaml > policy.yaml

  # The cluster's KubeDescheduler, with a file laid over it
  kubectl get kubedescheduler -A -o yaml | virt-rebalancer config view --config - --config ceilings.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.cluster.addTo(cmd)
	c.policy.addTo(cmd)
	cmd.Flags().VarP(&c.output, "output", "o", "the format of the result")
	completeWith(cmd, "output", string(report.YAML), string(report.JSON))
	return cmd
}

func (c *viewCommand) run(ctx context.Context) error {
	p, warnings, err := c.read(ctx)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		c.log.Warn(warning)
	}
	if _, keys := p.Prometheus.Masked(); len(keys) > 0 {
		c.log.Warn("secrets are not printed, so put them back before you use this: " + strings.Join(keys, ", "))
	}
	view, err := config.View(p)
	if err != nil {
		return err
	}
	c.format = report.Format(c.output)
	return c.print(policyView{view})
}

// read fails on a cluster that flags name and that cannot be read. Without any, the command has always worked offline.
func (c *viewCommand) read(ctx context.Context) (p policy.Policy, warnings []string, err error) {
	if len(c.policy.paths) > 0 {
		files, err := c.policy.files(ctx, c.in)
		if err != nil {
			return p, nil, err
		}
		return c.policy.policy(files)
	}
	site, err := c.cluster.site(c.in)
	if err == nil {
		p, warnings, err = c.policy.ofCluster(ctx, site, c.log)
	}
	switch {
	case errors.Is(err, errNoCluster):
		c.log.Info("no --config was given and no cluster is configured, so the policy is the built-in one")
	case err != nil && !c.cluster.named() && ctx.Err() == nil:
		c.log.Warn("this is the built-in policy, and not the cluster's, which cannot be read: " + err.Error())
	default:
		return p, warnings, err
	}
	return c.policy.policy(nil)
}

type policyView struct{ json.RawMessage }

func (v policyView) Text(bool) string { return string(v.RawMessage) }

// viewFormat is the value of -o for a result that has no table.
type viewFormat report.Format

func (f *viewFormat) String() string { return string(*f) }

func (*viewFormat) Type() string { return "yaml|json" }

func (f *viewFormat) Set(name string) error {
	if format := report.Format(name); format != report.YAML && format != report.JSON {
		return errors.New("use yaml or json")
	}
	*f = viewFormat(name)
	return nil
}
