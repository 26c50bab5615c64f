package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

type rebalance struct {
	*console
	inputs
	options     cycle.Options
	descheduler deschedulerFlags
	keepTaints  bool
	planFile    string
	// approval is nil without --plan.
	approval *cycle.Approval
}

func newRebalance(con *console) *cobra.Command {
	r := &rebalance{console: con}
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Live-migrate VMs and evict pods to balance the cluster",
		Long: `Plan, set the soft taints, and carry out the first wave of moves, or with --until-balanced
every wave. A swap, or a move that makes room, is followed by its second move in either case.
VMs are live-migrated and never stopped. Pods are evicted within their disruption budgets.

It acts unless --dry-run is given or the policy's mode is Predictive. It takes over the migrations
that an earlier run left under way, and declines while OpenShift's descheduler is evicting.
After Ctrl-C it starts no new move, removes the soft taints, and names the moves still in flight.`,
		Example: `  # See what it would do
  virt-rebalancer rebalance --dry-run

  # Go on until nothing is left to move
  virt-rebalancer rebalance --until-balanced --config hosted-control-planes.yaml

  # Review a plan, delete the moves that you do not want, and make the rest
  virt-rebalancer plan -o json > plan.json
  virt-rebalancer rebalance --plan plan.json

  # Move only what is in one namespace
  virt-rebalancer rebalance -n clusters-blue

  # One wave from a CronJob, with the taints kept until the next
  virt-rebalancer rebalance --keep-taints --timeout 20m -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("plan") {
				return r.runApproved(cmd.Context())
			}
			return r.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.options.Wait, "wait", true, "follow the moves to their end")
	flags.BoolVar(&r.options.UntilBalanced, "until-balanced", false, "plan afresh after each wave, until no move is left")
	flags.BoolVar(&r.keepTaints, "keep-taints", false, "leave the soft taints on at the end")
	flags.DurationVar(&r.options.Timeout, "timeout", 0, "stop waiting and starting waves after this long; moves under way go on, and unanswered requests end 5s later (default: no limit)")
	flags.StringVar(&r.planFile, "plan", "", "make only the moves left in this `FILE` from 'plan -o json', or - for standard input; each is rechecked")
	r.addTo(cmd)
	r.only.addTo(cmd)
	r.descheduler.addTo(cmd, "one cycle")
	con.addOutputFlag(cmd)
	return cmd
}

func (r *rebalance) check() error {
	switch {
	case r.options.UntilBalanced && !r.options.Wait:
		return badUsage("--until-balanced has to wait for each wave: leave out --wait=false")
	case r.options.Timeout < 0:
		return badUsage("--timeout must not be negative, as %s is", r.options.Timeout)
	}
	return r.descheduler.check()
}

func (r *rebalance) run(ctx context.Context) error {
	if err := r.check(); err != nil {
		return err
	}
	r.outlastsOutages = r.options.UntilBalanced
	var session *live.Session
	if err := withTimeout(ctx, r.options.Timeout, func(ctx context.Context) (err error) {
		session, err = r.open(ctx, r.console)
		return err
	}); err != nil {
		return err
	}
	return r.descheduler.repeat(ctx, r.log, func() error {
		return withTimeout(ctx, r.options.Timeout, func(ctx context.Context) error { return r.once(ctx, session) })
	})
}

func (r *rebalance) preview(ctx context.Context, session *live.Session, mode report.Mode) error {
	if r.approval != nil {
		return preview(ctx, r.console, session, r.approval, mode)
	}
	return preview(ctx, r.console, session, cycle.Balance{}, mode)
}

func (r *rebalance) once(ctx context.Context, session *live.Session) error {
	session.Use = live.Balancing
	switch p := session.Policy; {
	case r.descheduler.dryRun:
		r.log.Info("this is a dry run, so nothing is changed")
		return r.preview(ctx, session, report.DryRun)
	case p.Management == policy.Unmanaged:
		r.log.Info("the policy's managementState is Unmanaged, so nothing is changed")
		return r.preview(ctx, session, report.Unmanaged)
	case p.Mode == policy.Predictive:
		r.log.Info("the mode is Predictive, so nothing is changed; --mode Automatic would act")
		return r.preview(ctx, session, report.Predictive)
	case r.approval == nil && !p.HasMode(policy.Automatic) && p.Management == policy.Managed:
		r.log.Info("the mode is Manual, so nothing is changed; --plan makes the moves that you have reviewed")
		return r.preview(ctx, session, report.Manual)
	case r.cluster.snapshot != "":
		return badUsage("a --snapshot cannot be acted on: add --dry-run, or use 'virt-rebalancer plan'")
	}
	return r.act(ctx, session)
}

func (r *rebalance) act(ctx context.Context, session *live.Session) error {
	// If this fails, so will the reading, which names every missing right. No move starts without another look.
	if paused, _ := session.Paused(ctx); paused != nil {
		r.log.Info(paused.String())
		return r.preview(ctx, session, report.Paused)
	}
	release, err := session.Arm()
	if err != nil {
		return err
	}
	defer release()
	if session.Policy.Management == policy.Removed {
		r.log.Info("the policy's managementState is Removed, so the soft taints come off and nothing is moved")
		return errors.Join(session.ClearTaints(ctx), r.preview(ctx, session, report.Removed))
	}
	// Ctrl-C also ends whatever reads the logs, and the next line must not kill the process with the taints still on.
	signal.Ignore(syscall.SIGPIPE)
	observer, done := r.progress()
	session.Observers, session.KeepTaints = cycle.Observers{observer}, r.keepTaints
	outcome, err := r.carryOut(ctx, session)
	done()
	if outcome == nil {
		return err
	}
	return errors.Join(err, r.print(report.OfOutcome(outcome)))
}
