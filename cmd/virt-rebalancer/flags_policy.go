package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const stdinPath = "-"

// policyFlags say which policy to apply.
type policyFlags struct {
	paths []string
	mode  modeFlag
}

func (f *policyFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "config", nil, "a policy `FILE`, or - for standard input; repeat it to merge several, "+
		"the later winning (default: the cluster's KubeDescheduler and RebalancePolicy, or else the built-in policy)")
	cmd.Flags().Var(&f.mode, "mode", "overrides the policy's mode; Predictive changes nothing")
	completeWith(cmd, "mode", string(policy.Automatic), string(policy.Manual), string(policy.Predictive))
}

// files reads what --config names.
func (f *policyFlags) files(ctx context.Context, stdin io.Reader) ([]config.File, error) {
	return readFiles(ctx, "--config", input.Config, f.paths, stdin)
}

func readFiles(ctx context.Context, flag string, kind input.Kind, paths []string, stdin io.Reader) ([]config.File, error) {
	files := make([]config.File, len(paths))
	// An interrupt cannot end a read from a terminal or a pipe, so it does not wait for one.
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(files) && err == nil; i++ {
			files[i], err = readFile(kind, paths[i], stdin)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, badUsage("read %s: %w", flag, err)
		}
		return files, nil
	}
}

func readFile(kind input.Kind, path string, stdin io.Reader) (config.File, error) {
	if path == stdinPath {
		const name = "standard input"
		data, err := kind.Read(name, stdin)
		return config.File{Name: name, Data: data}, err
	}
	data, err := kind.ReadFile(path)
	return config.File{Name: path, Data: data}, err
}

// policy merges the files, and applies --mode.
func (f *policyFlags) policy(files []config.File) (p policy.Policy, warnings []string, err error) {
	if p, warnings, err = config.Read(files...); err != nil {
		return p, nil, usageError{err}
	}
	p.Mode, p.Sources = cmp.Or(policy.Mode(f.mode), p.Mode), config.Sources(files...)
	return p, warnings, nil
}

// ofCluster is the policy where no --config is given. It says where that came from.
func (f *policyFlags) ofCluster(ctx context.Context, site *live.Site, log *zap.Logger) (p policy.Policy, warnings []string, err error) {
	files, err := site.Policy(ctx)
	if err != nil {
		return p, nil, err
	}
	if p, warnings, err = f.policy(files); err != nil {
		return p, nil, err
	}
	// As for the controller, a stop in either of the cluster's objects wins.
	p.Management = p.Management.Or(config.Stopping(files...))
	source := "the built-in one"
	if len(files) > 0 {
		source = strings.Join(p.Sources, ", then ")
	}
	log.Info("no --config was given, so the policy is "+source, zap.String("mode", string(p.Mode)))
	return p, warnings, nil
}

// modeFlag is the value of --mode.
type modeFlag policy.Mode

func (m *modeFlag) String() string { return string(*m) }

func (*modeFlag) Type() string { return "Automatic|Manual|Predictive" }

func (m *modeFlag) Set(name string) error {
	if !slices.Contains(policy.Modes, policy.Mode(name)) {
		return errors.New("use Automatic, Manual or Predictive")
	}
	*m = modeFlag(name)
	return nil
}
