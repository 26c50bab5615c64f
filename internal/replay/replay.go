// Package replay plays recorded load in virtual time under several policies,
// and scores each run. Equal input gives an equal comparison.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

// Scenario is a cluster and the load that it will see.
type Scenario struct {
	Spec     sim.Spec
	Length   time.Duration
	Warnings []string
}

// Contender is a way to balance a cluster.
type Contender struct {
	Name     string
	interval time.Duration
	// join returns one cycle of the contender's work in a world.
	join func(w *sim.World, seed uint64) func(context.Context) error
}

// The baselines' names.
const (
	None          = "none"
	EvictBaseline = "evict-baseline"
)

// Baselines returns what every policy is compared with: doing nothing, and the descheduler.
func Baselines() []Contender {
	idle := func(*sim.World, uint64) func(context.Context) error {
		return func(context.Context) error { return nil }
	}
	return []Contender{
		{Name: None, interval: time.Hour, join: idle},
		{Name: EvictBaseline, interval: time.Minute, join: joinDescheduler},
	}
}

// Ours runs the real cycle under a policy as the controller does, whatever the policy's mode.
func Ours(name string, p policy.Policy) Contender {
	return Contender{Name: name, interval: p.Interval, join: func(w *sim.World, _ uint64) func(context.Context) error {
		c := w.Cycle(p)
		c.KeepTaints = true
		return func(ctx context.Context) error {
			pass, err := c.Once(ctx, cycle.Balance{})
			if err != nil {
				return err
			}
			return pass.Err()
		}
	}}
}

// Comparison holds a run for each contender, in their order.
type Comparison struct {
	Hosts, VMs int
	Length     time.Duration
	Runs       []Run
	Warnings   []string
}

// Compare plays the scenario once for each contender, all at once and each in a world of its own.
// It returns as soon as ctx ends. A plan cannot be interrupted, so one under way finishes in the background.
func Compare(ctx context.Context, s Scenario, contenders []Contender) (*Comparison, error) {
	if s.Length <= 0 {
		return nil, errors.New("there is no load to replay")
	}
	runs := make([]Run, len(contenders))
	group, playing := errgroup.WithContext(ctx)
	for i, c := range contenders {
		group.Go(func() error {
			w, err := c.play(playing, s)
			if err != nil {
				return fmt.Errorf("simulate %s: %w", c.Name, err)
			}
			runs[i] = score(c.Name, w, s.Length)
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	hosts, vms := size(s.Spec)
	return &Comparison{Hosts: hosts, VMs: vms, Length: s.Length, Runs: runs, Warnings: slices.Clone(s.Warnings)}, nil
}

func (c Contender) play(ctx context.Context, s Scenario) (*sim.World, error) {
	if c.interval <= 0 {
		return nil, errors.New("the interval between cycles must be above 0")
	}
	w, err := sim.New(s.Spec)
	if err != nil {
		return nil, err
	}
	cycle := c.join(w, s.Spec.Seed)
	for w.Elapsed() < s.Length {
		if err := cycle(ctx); err != nil {
			return nil, fmt.Errorf("at %s: %w", w.Elapsed(), err)
		}
		if err := w.Sleep(ctx, min(c.interval, s.Length-w.Elapsed())); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func size(spec sim.Spec) (hosts, vms int) {
	for _, h := range spec.Hosts {
		hosts += max(1, h.Count)
	}
	for _, group := range spec.VMs {
		if group.Host != "" {
			vms++
		}
		for _, n := range group.Hosts {
			vms += n
		}
	}
	return hosts, vms
}
