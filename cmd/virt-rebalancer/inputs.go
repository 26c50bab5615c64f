package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

// inputs are the flags of every command that plans: a cluster, a policy and a load source.
type inputs struct {
	cluster    clusterFlags
	policy     policyFlags
	prometheus prometheusFlags
	// only is added by the commands that can be narrowed.
	only onlyFlags
	// outlastsOutages is set by the commands that go on until their work is done.
	outlastsOutages bool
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
	var session *live.Session
	err = in.retry(ctx, con, func() (err error) {
		if len(files) == 0 {
			if p, warnings, err = in.policy.ofCluster(ctx, site, con.log); err != nil {
				return err
			}
		}
		p.Only = only
		session, err = site.Open(ctx, p, prometheus, warnings)
		return err
	})
	return session, err
}

// retry is for the reads that come before a command's first cycle.
func (in *inputs) retry(ctx context.Context, con *console, read func() error) error {
	if !in.outlastsOutages {
		return read()
	}
	return cycle.Retry{Clock: cycle.WallClock{}, Waiting: report.NewLog(con.log).Waiting}.Do(ctx, read)
}
