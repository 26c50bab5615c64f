package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

// longestReason keeps a reason short enough for a condition and a table.
const longestReason = 500

func newPause(con *console) *cobra.Command {
	var cluster clusterFlags
	var reason string
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Stop all new balancing moves",
		Long: `Stop every new balancing move, the controller's and those of 'rebalance' alike, whatever the policy says.
Moves under way go on, the soft taints stay as they are, and 'drain' still works.
The pause is an annotation on the Namespace kube-system, so it needs nothing installed and outlasts restarts.`,
		Example: `  # Until 'virt-rebalancer resume'
  virt-rebalancer pause --reason "storage incident"
  # For two hours
  virt-rebalancer pause --for 2h`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case cmd.Flags().Changed("for") && length <= 0:
				return badUsage("--for must be above zero, and %s is not; leave it out to pause until 'resume'", length)
			case len(reason) > longestReason:
				return badUsage("--reason may have %d bytes, and this has %d", longestReason, len(reason))
			}
			site, err := cluster.site(con.in)
			if err != nil {
				return err
			}
			paused, err := site.Pause(cmd.Context(), reason, length)
			if err != nil {
				return fmt.Errorf("nothing was paused: %w", err)
			}
			return con.print(report.PauseChange{Paused: true, Pause: paused})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that 'status' and every plan show with the pause")
	cmd.Flags().DurationVar(&length, "for", 0, "resume by itself after this long (default: only 'resume' ends it)")
	cluster.addLiveTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

func newResume(con *console) *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:     "resume",
		Short:   "Lift a pause",
		Long:    "Lift the pause that 'pause' has set. A policy that is Unmanaged, Removed or Predictive still moves nothing.",
		Example: "  virt-rebalancer resume",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := cluster.site(con.in)
			if err != nil {
				return err
			}
			lifted, err := site.Resume(cmd.Context())
			if err != nil {
				return err
			}
			return con.print(report.PauseChange{Pause: lifted})
		},
	}
	cluster.addLiveTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}
