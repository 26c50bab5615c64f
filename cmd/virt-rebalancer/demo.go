package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

// demoSpeed is how much faster than real time the demo plays on a terminal.
const demoSpeed = 50

func newDemo(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Balance a built-in cluster; needs nothing",
		Long: `Run 'rebalance --until-balanced' on a built-in cluster, as it might look after an upgrade: hosted
clusters' workers are piled up, some hosts run hot, and a large VM is Pending. The planner and the cycle are the real
ones. The cluster is simulated, in virtual time, and nothing outside this process is touched.`,
		Example: `  virt-rebalancer demo

  # The same run as a program would read it
  virt-rebalancer demo -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), con) },
	}
	con.addOutputFlag(cmd)
	return cmd
}

func runDemo(ctx context.Context, con *console) error {
	world, err := sim.Demo()
	if err != nil {
		return fmt.Errorf("build the demo's cluster: %w", err)
	}
	fmt.Fprint(con.err, "A simulated cluster after an upgrade: node pools are piled up, some hosts run hot, and a large VM is Pending.\n\n")
	c, done := world.Cycle(policy.Default()), func() {}
	if isTerminal(con.err) {
		c.Clock = pacedClock{world}
		var progress cycle.Observer
		progress, done = con.progress()
		c.Observers = append(c.Observers, progress)
	}
	outcome, err := c.Run(ctx, cycle.Options{UntilBalanced: true})
	done()
	if outcome == nil {
		return err
	}
	world.Audit()
	for _, breach := range world.Breaches() {
		err = errors.Join(err, fmt.Errorf("a promise was broken %s", breach))
	}
	if err = errors.Join(err, con.print(report.OfOutcome(outcome))); err == nil {
		fmt.Fprintf(con.err, "\nThat took %s of simulated time, and no VM stopped. For your own cluster: virt-rebalancer plan\n", world.Elapsed())
	}
	return err
}

// pacedClock slows virtual time until the eye can follow it.
type pacedClock struct{ cycle.Clock }

func (c pacedClock) Sleep(ctx context.Context, d time.Duration) error {
	if err := (cycle.WallClock{}).Sleep(ctx, d/demoSpeed); err != nil {
		return err
	}
	return c.Clock.Sleep(ctx, d)
}
