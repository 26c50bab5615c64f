package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	filesource "github.com/virt-rebalancer/virt-rebalancer/internal/source/file"
)

const (
	exitDone    = 0
	exitFailure = 1
	// exitUsage promises that nothing was changed.
	exitUsage = 2
)

// usageError is a fault in the flags or the config.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func badUsage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newRoot(con *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "virt-rebalancer",
		Short: "Balance a KubeVirt cluster by live migration",
		Long: `virt-rebalancer chooses a VM and its destination, checks that the VM fits, and live-migrates it.
It spreads node pools over the hosts and cools hot ones. It never stops a VM.

Exit codes: 0 done, or nothing to do; 1 a failure, a failed move included;
2 bad usage or config, with nothing changed.`,
		Example: `  # See it work on a built-in cluster
  virt-rebalancer demo

  # See what would move in yours, and then move it
  virt-rebalancer plan
  virt-rebalancer rebalance --until-balanced`,
		Version:       buildVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageFunc(printUsage)
	con.addFlags(root)
	root.AddCommand(newDemo(con), newDoctor(con), newPlan(con), newRebalance(con), newExplain(con), newRun(con),
		newStatus(con), newPause(con), newResume(con), newApprove(con), newHistory(con),
		newDrain(con), newMaintain(con), newCapacity(con), newSimulate(con), newSnapshot(con), newConfig(con), newCleanup(con), newVersion(con), newCompletion(con))
	return root
}

// execute runs one command line, and returns its exit code.
func execute(ctx context.Context, args []string, s streams) int {
	con := newConsole(s)
	root := newRoot(con)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(s.in)
	root.SetOut(s.out)
	root.SetErr(s.err)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(s.err, "error:", report.EscapeLines(redact.Quoted(err.Error(), args)))
	if !parsed {
		fmt.Fprintf(s.err, "See '%s --help'.\n", cmd.CommandPath())
	}
	if _, usage := errors.AsType[usageError](err); usage || !parsed || errors.Is(err, filesource.ErrBadSnapshot) {
		return exitUsage
	}
	return exitFailure
}

// interruptible returns a context that the first signal ends. A second one kills the process.
func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}
