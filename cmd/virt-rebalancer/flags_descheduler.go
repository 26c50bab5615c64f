package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
)

const intervalFlag = "descheduling-interval"

// deschedulerFlags keep the descheduler's names and meanings, so that its arguments carry over.
type deschedulerFlags struct {
	dryRun   bool
	interval time.Duration
}

// addTo needs --config to be there already.
func (f *deschedulerFlags) addTo(cmd *cobra.Command, intervalDefault string) {
	flags := cmd.Flags()
	flags.Var(flags.Lookup("config").Value, "policy-config-file", "a policy `FILE`; the descheduler's name for --config")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan, and change nothing")
	flags.DurationVar(&f.interval, intervalFlag, 0, "the time between cycles, or 0 for one cycle (default: "+intervalDefault+")")
}

func (f *deschedulerFlags) check() error {
	if f.interval < 0 {
		return badUsage("--%s must not be negative, as %s is", intervalFlag, f.interval)
	}
	return nil
}

// repeat runs one cycle or, given an interval, cycles until it is interrupted. Only bad usage ends it sooner.
func (f *deschedulerFlags) repeat(ctx context.Context, log *zap.Logger, cycle func() error) error {
	if f.interval == 0 {
		return cycle()
	}
	ticker := time.NewTicker(f.interval)
	defer ticker.Stop()
	for {
		err := cycle()
		if _, isUsage := errors.AsType[usageError](err); isUsage || ctx.Err() != nil {
			return err
		}
		if err != nil {
			log.Error("the cycle failed, and the next will try again", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
