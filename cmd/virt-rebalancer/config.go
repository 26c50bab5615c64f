package main

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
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

func newConfigView(con *console) *cobra.Command {
	var flags policyFlags
	format := viewFormat(report.YAML)
	cmd := &cobra.Command{
		Use:   "view",
		Short: "Print the merged policy as a RebalancePolicy",
		Long: `Check the configs, merge them, and print the result as a RebalancePolicy, which loads to the same policy.
It reads no cluster: without --config it prints the built-in policy. A URL's password and the headers' values are masked.`,
		Example: `  # Turn a descheduler's config into a RebalancePolicy
  virt-rebalancer config view --config descheduler.yaml > policy.yaml

  # The cluster's KubeDescheduler, with a file laid over it
  kubectl get kubedescheduler -A -o yaml | virt-rebalancer config view --config - --config ceilings.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := flags.files(cmd.Context(), con.in)
			if err != nil {
				return err
			}
			p, warnings, err := flags.policy(files)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				con.log.Warn(warning)
			}
			if _, keys := p.Prometheus.Masked(); len(keys) > 0 {
				con.log.Warn("secrets are not printed, so put them back before you use this: " + strings.Join(keys, ", "))
			}
			view, err := config.View(p)
			if err != nil {
				return err
			}
			con.format = report.Format(format)
			return con.print(policyView{view})
		},
	}
	flags.addTo(cmd)
	cmd.Flag("config").Usage = "a policy `FILE`, or - for standard input; repeat it to merge several, the later winning"
	cmd.Flags().VarP(&format, "output", "o", "the format of the result")
	completeWith(cmd, "output", string(report.YAML), string(report.JSON))
	return cmd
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
