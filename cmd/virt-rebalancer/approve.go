package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/recommendation"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newApprove(con *console) *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "approve PLAN [[NAMESPACE/]WORKLOAD...]",
		Short: "Approve the moves that the controller recommends",
		Long: `Approve all moves of a RebalancePlan, or only those of the VMs and pods that you name. The others stay open for approval.
The controller makes exactly the approved moves, and rechecks each before it starts. 'status' shows the plan and its progress.`,
		Example: `  # See what is recommended, and approve all of it
  virt-rebalancer status
  virt-rebalancer approve plan-x7k2p
  # Approve one move
  virt-rebalancer approve plan-x7k2p shop/orders-db`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the plan to approve; 'virt-rebalancer status' shows the current one")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			site, err := cluster.site(con.in)
			if err != nil {
				return err
			}
			// 'kubectl get -o name' puts the resource first.
			name := strings.TrimPrefix(args[0], "rebalanceplan."+api.GroupVersion.Group+"/")
			approved, err := recommendation.NewStore(site.Clients().Dynamic).Approve(cmd.Context(), name, args[1:])
			if _, refused := errors.AsType[recommendation.Refusal](err); refused {
				return usageError{err}
			} else if err != nil {
				return err
			}
			if why := whyApprovalWaits(cmd.Context(), site); why != "" {
				con.log.Warn("the approved moves wait: " + why)
			}
			return con.print(report.Recommendation{RebalancePlan: approved})
		},
	}
	cluster.addLiveTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

// whyApprovalWaits returns "" if nothing is known to hold the moves back. An approver may lack the rights to look.
func whyApprovalWaits(ctx context.Context, site *live.Site) string {
	if paused, _ := site.Paused(ctx); paused != nil {
		return paused.String()
	}
	switch controller, err := site.Controller(ctx); {
	case err != nil || controller.Acting():
		return ""
	case controller.Identity == "":
		return "no controller is running in the namespace " + site.Namespace
	case controller.Status.State == "":
		return "" // it has only just started
	default:
		return "the controller's state is " + controller.Status.State
	}
}
