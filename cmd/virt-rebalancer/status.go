package main

import (
	"context"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/recommendation"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

func newStatus(con *console) *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what the controller is doing",
		Long: `Show the controller's state, the mode in force, hot hosts, moves under way, the last cycle, any pause, the
recommendation that waits for approval, and how far a maintenance or a drain by annotation has come.
It reads the controller's Lease, so it needs no CRD. It writes nothing.`,
		Example: `  virt-rebalancer status
  # The name of the plan that waits for approval
  virt-rebalancer status -o json | jq -r '.recommendation // empty'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := cluster.site(con.in)
			if err != nil {
				return err
			}
			status, err := readStatus(cmd.Context(), site)
			if err != nil {
				return err
			}
			return con.print(status)
		},
	}
	cluster.addLiveTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

func readStatus(ctx context.Context, site *live.Site) (status report.Status, err error) {
	if status.Pause, err = site.Paused(ctx); err != nil {
		return status, err
	}
	controller, err := site.Controller(ctx)
	if err != nil {
		return status, err
	}
	status.Controller, status.PolicyStatus, status.Namespace, status.Now = controller.Identity, controller.Status, site.Namespace, site.Clients().Now()
	// A pause holds at once, and the Lease shows it seconds later. A release that tells no conditions knows no pause.
	if status.Pause != nil && controller.Acting() && len(status.Conditions) > 0 {
		status.State = kube.StatePaused
	}
	// The right to pause or to approve is enough for the rest.
	nodes, err := site.Nodes(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return status, err
	}
	status.Maintenance, status.Drains = maintenance.Hosts(nodes), maintenance.Drains(nodes)
	plans, err := recommendation.NewStore(site.Clients().Dynamic).List(ctx)
	if err != nil && status.Recommendation != "" {
		return status, err
	}
	for _, p := range plans {
		if p.Open() {
			status.Plan, status.Recommendation = p, p.Name
		}
	}
	return status, nil
}
