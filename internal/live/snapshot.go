package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/file"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/load"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Snapshot makes a plan, since that decides whose load is read on a large cluster, and returns what it was made from.
// It only reads. The file lacks the cluster's policy: ask ClusterPolicy.
func (s *Session) Snapshot(ctx context.Context) (*saved.File, error) {
	pass, err := s.Preview(ctx, cycle.Balance{})
	if err != nil {
		return nil, err
	}
	if err := pass.Err(); err != nil {
		return nil, fmt.Errorf("no snapshot was written: %w", err)
	}
	if len(pass.State.Objects.Nodes) == 0 {
		return nil, errors.New("no snapshot was written: the cluster has no nodes")
	}
	return saved.New(usage.Input{Input: pass.State.Input, Readings: pass.State.Readings}), nil
}

// ClusterPolicy returns the cluster's own config, whether or not it is the session's policy.
func (s *Session) ClusterPolicy(ctx context.Context) ([]config.File, error) {
	return s.site.Policy(ctx)
}

// snapshot returns the site's file, if the snapshot command wrote it.
func (s *Site) snapshot(ctx context.Context) (*saved.File, error) {
	if files, ok := s.objects.(*file.Files); ok {
		return files.Saved(ctx)
	}
	return nil, nil
}

// resume puts the session back at the moment of the file. Nothing else is asked, not even a Prometheus that is named.
func (s *Session) resume(ctx context.Context, file *saved.File, p policy.Policy, warnings []string) error {
	s.Clock, s.Namespace, s.TaintsTaken = stoppedClock{at: file.Taken}, file.Namespace, file.TaintsTaken
	s.load = loadChoice{settings: loadSettingsOf(p), warnings: mismatches(file, p)}
	if file.Readings.Short != nil || file.LoadFault != "" {
		s.load.source = savedLoad{file}
	}
	p.Warnings = warnings
	s.Policy, s.Load = p, s.load.source
	return s.History.Save(ctx, file.History)
}

// mismatches warns of what the policy asks about load and the file was not taken with.
func mismatches(file *saved.File, p policy.Policy) (warnings []string) {
	const fix = "; take it again with this --config"
	short, long, goal := file.Readings.Short, file.Readings.Long, p.Goals.Load
	if short == nil || goal == nil || goal.Source != policy.Prometheus {
		return nil
	}
	if long == nil || short.Window != p.Windows.Short || long.Window != p.Windows.Long {
		warnings = append(warnings, "the snapshot's load was read over other windows than the policy's"+fix)
	}
	if short.WorkloadsOn != nil {
		warnings = append(warnings, "the snapshot holds the load of only some nodes' workloads, and the others' is taken from their size; take it again with this release")
	}
	var none metrics.PressureSeries
	var unscored, otherPressure bool
	needed := load.PressureNeeded(p)
	for _, node := range short.Nodes {
		unscored = unscored || goal.Query != "" && node.Score == nil
		otherPressure = otherPressure || needed != none && (node.Pressure != nil) != (node.Lacks(needed) == none)
	}
	if unscored {
		warnings = append(warnings, "the snapshot holds no answer to the policy's query"+fix)
	}
	if otherPressure {
		warnings = append(warnings, "the snapshot's pressure was read for another profile than the policy's"+fix)
	}
	return warnings
}

type stoppedClock struct {
	cycle.WallClock
	at time.Time
}

func (c stoppedClock) Now() time.Time { return c.at }

type savedLoad struct{ file *saved.File }

func (l savedLoad) Readings(context.Context, time.Time, []*corev1.Node, policy.Policy) (usage.Readings, error) {
	if l.file.LoadFault != "" {
		return usage.Readings{}, errors.New(l.file.LoadFault)
	}
	return usage.Readings{Short: l.file.Readings.Short, Long: l.file.Readings.Long, Past: l.file.Readings.Past}, nil
}
