package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cleanup"
)

type cleanupCommand struct {
	*console
	cluster clusterFlags
	options cleanup.Options
	timeout time.Duration
}

func newCleanup(con *console) *cobra.Command {
	c := &cleanupCommand{console: con}
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove all that virt-rebalancer has made in the cluster",
		Long: `Remove virt-rebalancer's soft taints, migrations, history, Lease and RebalancePlans, any pause, and what it has
written into the status of the RebalancePolicy and the KubeDescheduler.
Migrations that may still be cancelled are cancelled, and the others are left to finish first.

It removes no CRD, nothing that others made, and no taint that OpenShift's operator manages.
It declines while a controller holds the Lease, unless --stop-controller is given.`,
		Example: `  # See what it would remove
  virt-rebalancer cleanup --dry-run

  # Before uninstalling
  virt-rebalancer cleanup --stop-controller virt-rebalancer`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.options.DryRun, "dry-run", false, "list what would be removed, and change nothing")
	flags.StringVar(&c.options.Controller, "stop-controller", "",
		"first scale this `DEPLOYMENT` in the state namespace to zero, and wait for the lease to be free")
	flags.DurationVar(&c.timeout, "timeout", 10*time.Minute, "give up waiting for the controller and for migrations after this long; 0 is no limit")
	c.cluster.addLiveTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

func (c *cleanupCommand) run(ctx context.Context) error {
	switch name := c.options.Controller; {
	case c.timeout < 0:
		return badUsage("--timeout must not be negative, as %s is", c.timeout)
	case name != "" && len(validation.IsDNS1123Subdomain(name)) > 0:
		return badUsage("--stop-controller takes the bare name of a Deployment, which %q is not", name)
	}
	site, err := c.cluster.site(c.in)
	if err != nil {
		return err
	}
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("the --timeout of %s passed; run cleanup again", c.timeout))
		defer cancel()
	}
	c.options.Waiting = func(what string) { c.log.Info("waiting for " + what) }
	result, err := site.Cleanup(ctx, c.options)
	if result == nil {
		return err
	}
	return errors.Join(err, c.print(result))
}
