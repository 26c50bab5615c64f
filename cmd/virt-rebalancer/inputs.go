package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
)

// inputs are the flags of every command that plans: a cluster, a policy and a load source.
type inputs struct {
	cluster    clusterFlags
	policy     policyFlags
	prometheus prometheusFlags
	// only is added by the commands that can be narrowed.
	only onlyFlags
}

func (in *inputs) addTo(cmd *cobra.Command) {
	in.cluster.addTo(cmd)
	in.policy.addTo(cmd)
	in.prometheus.addTo(cmd)
}

// open checks the flags and the config files before it makes any request.
func (in *inputs) open(ctx context.Context, con *console) (*live.Session, error) {
	paths := append([]string{in.cluster.snapshot}, in.policy.paths...)
	if i := slices.Index(paths, stdinPath); i >= 0 && slices.Contains(paths[i+1:], stdinPath) {
		return nil, badUsage("standard input can be read only once: give - to one --config or to --snapshot")
	}
	only, err := in.only.only()
	if err != nil {
		return nil, err
	}
	prometheus, err := in.prometheus.prometheus()
	if err != nil {
		return nil, err
	}
	files, err := in.policy.files(ctx, con.in)
	if err != nil {
		return nil, err
	}
	p, warnings, err := in.policy.policy(files)
	if err != nil {
		return nil, err
	}
	site, err := in.cluster.site(con.in)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		if files, err = site.Policy(ctx); err != nil {
			return nil, err
		}
		if p, warnings, err = in.policy.policy(files); err != nil {
			return nil, err
		}
		// As for the controller, a stop in either of the cluster's objects wins.
		p.Management = p.Management.Or(config.Stopping(files...))
		source := "the built-in one"
		if len(files) > 0 {
			source = strings.Join(p.Sources, ", then ")
		}
		con.log.Info("no --config was given, so the policy is "+source, zap.String("mode", string(p.Mode)))
	}
	p.Only = only
	return site.Open(ctx, p, prometheus, warnings)
}
