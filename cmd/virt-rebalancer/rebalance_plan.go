package main

import (
	"context"
	"errors"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

func (r *rebalance) checkPlanFlags() error {
	switch {
	case r.planFile == "":
		return badUsage("--plan needs a file's name")
	case r.options.UntilBalanced || r.descheduler.interval != 0:
		return badUsage("--plan makes all of the file's moves once, and no others: leave out --until-balanced and --%s", intervalFlag)
	case !r.options.Wait:
		return badUsage("--plan has to wait for each wave: leave out --wait=false")
	case r.planFile == stdinPath && (r.cluster.snapshot == stdinPath || slices.Contains(r.policy.paths, stdinPath)):
		return badUsage("standard input can be read only once: give - to only one of --plan, --config and --snapshot")
	}
	return nil
}

// runApproved refuses a faulty plan as a whole, before anything is changed.
func (r *rebalance) runApproved(ctx context.Context) error {
	if err := errors.Join(r.check(), r.checkPlanFlags()); err != nil {
		return err
	}
	files, err := readFiles(ctx, "--plan", input.Plan, []string{r.planFile}, r.in)
	if err != nil {
		return err
	}
	moves, err := plan.ReadMoves(files[0].Name, files[0].Data)
	if err != nil {
		return usageError{err}
	}
	r.approval, r.outlastsOutages = &cycle.Approval{Moves: moves}, true
	return withTimeout(ctx, r.options.Timeout, func(ctx context.Context) error {
		session, err := r.open(ctx, r.console)
		if err != nil {
			return err
		}
		var state *cycle.State
		if err := r.retry(ctx, r.console, func() (err error) {
			state, err = session.Read(ctx)
			return err
		}); err != nil {
			return err
		}
		if err := plan.CheckEvictions(state.Cluster, moves); err != nil {
			return badUsage("%s: %w", files[0].Name, err)
		}
		return r.once(ctx, session)
	})
}

func (r *rebalance) carryOut(ctx context.Context, session *live.Session) (*cycle.Outcome, error) {
	if r.approval != nil {
		return r.approval.Run(ctx, session.Cycle, r.options.Timeout)
	}
	return session.Run(ctx, r.options)
}
