package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

// streams take results on out, and logs and progress on err.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

// console is how every command talks to its user.
type console struct {
	streams
	log    *zap.Logger
	level  logLevel
	format report.Format
}

func newConsole(s streams) *console {
	con := &console{streams: s, level: logLevel{zap.NewAtomicLevel()}, format: report.Table}
	con.log = report.NewLogger(s.err, isTerminal(s.err), con.level)
	klog.SetLogger(zapr.NewLogger(con.log))
	return con
}

func (c *console) addFlags(root *cobra.Command) {
	root.PersistentFlags().Var(c.level, "log-level", "the least severe logs to show")
	completeWith(root, "log-level", "debug", "info", "warn", "error")
}

// addOutputFlag is for the commands that print a result.
func (c *console) addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(&c.format, "output", "o", "the format of the result")
	completeWith(cmd, "output", string(report.Table), string(report.JSON), string(report.YAML))
}

// addOutputOrPageFlag is for those whose result also has a web page.
func (c *console) addOutputOrPageFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(report.FormatOrPage{Format: &c.format}, "output", "o", "the format of the result")
	completeWith(cmd, "output", string(report.Table), string(report.JSON), string(report.YAML), string(report.HTML))
}

func (c *console) print(result report.Printable) error {
	if err := c.format.Write(c.out, result, inColour(c.out)); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// progress returns what shows a run as it goes. Call done before printing the result.
func (c *console) progress() (observer cycle.Observer, done func()) {
	if !isTerminal(c.err) {
		return report.NewLog(c.log), func() {}
	}
	live := report.NewLive(c.err, inColour(c.err))
	return live, live.Close
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func inColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

// logLevel is the value of --log-level.
type logLevel struct{ zap.AtomicLevel }

func (logLevel) Type() string { return "debug|info|warn|error" }

func (l logLevel) Set(name string) error {
	level, err := zapcore.ParseLevel(name)
	if err != nil || level > zap.ErrorLevel {
		return errors.New("use debug, info, warn or error")
	}
	l.SetLevel(level)
	return nil
}
