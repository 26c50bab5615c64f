package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

type drainCommand struct {
	*console
	inputs
	dryRun, partial bool
	timeout         time.Duration
}

func newDrain(con *console) *cobra.Command {
	d := &drainCommand{console: con}
	cmd := &cobra.Command{
		Use:   "drain NODE...",
		Short: "Empty hosts by live migration",
		Long: `Plan the whole evacuation, cordon the nodes, and empty them in waves. VMs are live-migrated and
never stopped. Pods are evicted within their budgets. DaemonSet, static and hotplug pods are ignored.

If any workload cannot leave, the drain changes nothing and names each blocker, unless --partial is given.
It acts whatever the policy's mode, also beside the controller or OpenShift's descheduler.
After an interruption, run it again. The nodes stay cordoned until 'kubectl uncordon'.`,
		Example: `  # See whether two hosts can be emptied together
  virt-rebalancer drain host-1 host-2 --dry-run

  # Empty one, and give up after an hour
  virt-rebalancer drain host-1 --timeout 1h`,
		Args: func(_ *cobra.Command, nodes []string) error {
			if len(nodes) == 0 {
				return errors.New("name at least one node to drain")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, nodes []string) error { return d.run(cmd.Context(), nodes) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&d.dryRun, "dry-run", false, "show the plan and change nothing; exit 1 if the drain would be refused")
	flags.BoolVar(&d.partial, "partial", false, "move what can leave, and succeed although blockers stay on the nodes")
	flags.DurationVar(&d.timeout, "timeout", 0, "stop waiting and starting waves after this long; moves under way go on, and unanswered requests end 5s later (default: no limit)")
	d.addTo(cmd)
	flags.Lookup("mode").Hidden = true
	con.addOutputFlag(cmd)
	return cmd
}

func (d *drainCommand) check() error {
	switch {
	case d.timeout < 0:
		return badUsage("--timeout must not be negative, as %s is", d.timeout)
	case d.policy.mode != "":
		return badUsage("a drain acts whatever the mode: leave out --mode, and use --dry-run to change nothing")
	case d.cluster.snapshot != "" && !d.dryRun:
		return badUsage("a --snapshot cannot be acted on: add --dry-run")
	}
	return nil
}

func (d *drainCommand) run(ctx context.Context, nodes []string) error {
	if err := d.check(); err != nil {
		return err
	}
	return withTimeout(ctx, d.timeout, func(ctx context.Context) error { return d.drain(ctx, nodes) })
}

func (d *drainCommand) drain(ctx context.Context, nodes []string) error {
	d.outlastsOutages = !d.dryRun
	session, err := d.open(ctx, d.console)
	if err != nil {
		return err
	}
	session.Use = live.Draining
	drain := cycle.NewDrain(session.Cycle, nodes)
	drain.Partial, drain.Timeout = d.partial, d.timeout
	var pass *cycle.Pass
	err = d.retry(ctx, d.console, func() (err error) {
		pass, err = drain.Rehearse(ctx)
		return err
	})
	switch {
	case errors.Is(err, cycle.ErrUnknownNode):
		return usageError{err}
	case pass == nil:
		return err
	case d.dryRun:
		return errors.Join(err, pass.Err(), d.print(report.OfPlan(pass.Plan, report.DryRun)))
	case err != nil:
		return errors.Join(err, d.print(report.OfPlan(pass.Plan, report.Refused)))
	}
	return d.act(ctx, session, drain, pass)
}

func (d *drainCommand) act(ctx context.Context, session *live.Session, drain *cycle.Drain, rehearsal *cycle.Pass) error {
	release, err := session.Arm()
	if err != nil {
		return err
	}
	defer release()
	// Ctrl-C also ends whatever reads the logs, and the next line must not kill the process before the history is saved.
	signal.Ignore(syscall.SIGPIPE)
	observer, done := d.progress()
	session.Observers = cycle.Observers{observer}
	outcome, err := drain.Run(ctx, rehearsal)
	done()
	if outcome == nil {
		return err
	}
	return errors.Join(err, d.print(report.OfOutcome(outcome)))
}
