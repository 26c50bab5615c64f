package main

import (
	"errors"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/replay"
)

// Less than the first shows no lasting load, and more than the second takes hours to replay.
const shortestSince, longestSince = 5 * time.Minute, 31 * 24 * time.Hour

// sinceFlags say which cluster's history to replay.
type sinceFlags struct {
	length     sinceFlag
	cluster    clusterFlags
	prometheus prometheusFlags
	// access is the Prometheus of the first config that names one.
	access policy.PrometheusAccess
}

func (f *sinceFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(&f.length, "since", "replay the cluster's own load of the last `DURATION`, such as 24h or 7d, from Prometheus")
	f.cluster.addTo(cmd)
	f.prometheus.addTo(cmd)
}

// check refuses the flags that the chosen input would ignore.
func (f *sinceFlags) check(cmd *cobra.Command) error {
	ignored, why := []string{"trace", "nodes", "peak-load"}, "--%s describes a trace, and --since replays the real cluster: give one of them"
	if f.length == 0 {
		ignored, why = []string{"snapshot", "kubeconfig", "context", "prometheus-url"}, "--%s is for replaying a cluster's own load: add --since, such as --since 24h"
	}
	for _, name := range ignored {
		if cmd.Flags().Changed(name) {
			return badUsage(why, name)
		}
	}
	return nil
}

// scenario reads the cluster and its history. It writes nothing.
func (f *sinceFlags) scenario(cmd *cobra.Command, con *console) (replay.Scenario, error) {
	prometheus, err := f.prometheus.prometheus()
	if err != nil {
		return replay.Scenario{}, err
	}
	site, err := f.cluster.site(con.in)
	if err != nil {
		return replay.Scenario{}, err
	}
	// Every contender meets the same history, so none of their other settings has a say in reading it.
	reading := policy.Default()
	reading.Prometheus = f.access
	session, err := site.Open(cmd.Context(), reading, prometheus, nil)
	if err != nil {
		return replay.Scenario{}, err
	}
	snapshot, steps, err := session.LoadHistory(cmd.Context(), time.Duration(f.length))
	if errors.Is(err, live.ErrNoHistory) {
		return replay.Scenario{}, usageError{err}
	}
	if err != nil {
		return replay.Scenario{}, err
	}
	return replay.FromCluster(snapshot, steps, time.Duration(f.length))
}

// sinceFlag is a duration as Go or as Prometheus writes it.
type sinceFlag time.Duration

func (s *sinceFlag) String() string {
	if *s == 0 {
		return ""
	}
	return model.Duration(*s).String()
}

func (*sinceFlag) Type() string { return "duration" }

func (s *sinceFlag) Set(text string) error {
	length, err := time.ParseDuration(text)
	if days, daysErr := model.ParseDuration(text); daysErr == nil {
		length, err = time.Duration(days), nil
	}
	if err != nil || length < shortestSince || length > longestSince {
		return errors.New("use a duration from 5m to 31d, such as 24h")
	}
	*s = sinceFlag(length)
	return nil
}
