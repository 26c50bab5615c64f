package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newCapacity(con *console) *cobra.Command {
	var in inputs
	var topologyKey string
	cmd := &cobra.Command{
		Use:   "capacity",
		Short: "Show headroom, exposure to a host's loss, and what to scale",
		Long: `Show what each host's, rack's or zone's failure would cost, how many more VMs of each node pool or size fit,
which Pending VMs moves can place, which host group should grow, and which hosts could go. It writes nothing to the cluster.`,
		Example: `  # The current context
  virt-rebalancer capacity

  # The hosted clusters that one host's loss would take down
  virt-rebalancer capacity -o json | jq -r '.hostedClusters[] | select(.worstHost.down).name'

  # As a web page, in one file
  virt-rebalancer capacity -o html > capacity.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			session, err := in.open(cmd.Context(), con)
			if err != nil {
				return err
			}
			state, err := session.Read(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(con.print(report.OfCapacity(capacity.Assess(state.Cluster, session.Policy, topologyKey))), state.Fault)
		},
	}
	in.addTo(cmd)
	cmd.Flags().StringVar(&topologyKey, "topology-key", "", "also show the failure of each value of this node `LABEL`, such as a rack's (default: that of the policy's failover)")
	con.addOutputOrPageFlag(cmd)
	return cmd
}
