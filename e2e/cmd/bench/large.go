package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func (b bench) startLarge(ctx context.Context, lasting time.Duration) (*sandbox.Sandbox, error) {
	log.Printf("Filling a cluster of %d nodes...", b.nodes)
	return sandbox.StartStill(ctx, sandbox.Large(1, b.nodes), time.Hour, lasting)
}

// hold keeps the large cluster up until Ctrl-C, or until its readings run out.
func (b bench) hold(ctx context.Context) error {
	const lasting = 45 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, lasting)
	defer cancel()
	sb, err := b.startLarge(ctx, lasting)
	if err != nil {
		return err
	}
	fmt.Println("export", strings.Join(sb.Env(), " "))
	<-ctx.Done()
	return sb.Stop()
}

func (b bench) large(ctx context.Context) (err error) {
	lasting := 5*time.Minute + time.Duration(b.runs)*(4*time.Minute+time.Duration(warmUp+b.cycles+1)*b.interval)
	ctx, cancel := context.WithTimeout(ctx, lasting)
	defer cancel()
	sb, err := b.startLarge(ctx, lasting)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sb.Stop()) }()
	if err := b.compareCold(ctx, sb); err != nil {
		return err
	}
	return b.compareRunning(ctx, sb)
}

// largeCommand runs a program so that it changes nothing. The descheduler's dry run would copy
// the cluster in memory, so it is allowed no evictions instead.
func (b bench) largeCommand(ctx context.Context, sb *sandbox.Sandbox, prometheusURL string, who side, args ...string) (*exec.Cmd, error) {
	if who == ours {
		// Prometheus shares its cores with all else here.
		return b.ourCommand(ctx, sb, prometheusURL, balancePolicy, append(args, "--prometheus-timeout=2m")...)
	}
	return b.theirCommand(ctx, sb, prometheusURL, loadProfile(sandbox.RecordedCPU)+spreadProfile, 0, args...)
}

// compareCold times runs that talk straight to Prometheus. One run of each before them goes
// through the tap, and warms the servers.
func (b bench) compareCold(ctx context.Context, sb *sandbox.Sandbox) error {
	queries, answers := map[side][]query{}, map[side]traffic{}
	for _, who := range b.sides() {
		tap := newTap(sb.Prometheus.URL())
		_, err := b.cold(ctx, sb, tap.URL, who)
		tap.Close()
		if err != nil {
			return err
		}
		if queries[who], answers[who] = tap.seen(); answers[who].samples == 0 {
			return fmt.Errorf("%s read no load from Prometheus", who)
		}
	}
	results := newTable(fmt.Sprintf("%d nodes, one cycle from a cold start", b.nodes))
	for range b.runs {
		for _, who := range b.sides() {
			began := time.Now()
			c, err := b.cold(ctx, sb, sb.Prometheus.URL(), who)
			requests, auditErr := requestsSince(sb, began)
			if err := errors.Join(err, auditErr); err != nil {
				return err
			}
			results.add(who, c.figures(len(requests), answers[who]))
			if who != ours {
				continue
			}
			took, err := fetch(ctx, sb, requests, queries[ours])
			if err != nil {
				return err
			}
			results.add(fetching, cost{wall: took}.figures(0, traffic{})[:1])
		}
	}
	fmt.Print(results)
	return nil
}

func (b bench) cold(ctx context.Context, sb *sandbox.Sandbox, prometheusURL string, who side) (cost, error) {
	args := map[side][]string{ours: {"plan", "-o", "json"}}
	cmd, err := b.largeCommand(ctx, sb, prometheusURL, who, args[who]...)
	if err != nil {
		return cost{}, err
	}
	var output bytes.Buffer
	cmd.Stdout = &output
	c, err := measure(cmd)
	if err != nil || who != ours {
		return c, err
	}
	// A plan made without load, or cut short, would be cheap for the wrong reason.
	var plan struct {
		Moves    []json.RawMessage
		Warnings []string
	}
	if err := json.Unmarshal(output.Bytes(), &plan); err != nil {
		return c, fmt.Errorf("read the plan: %w", err)
	}
	log.Printf("The plan has %d moves, and the warnings %q.", len(plan.Moves), plan.Warnings)
	if len(plan.Moves) == 0 {
		return c, errors.New("the plan is empty, though hosts are hot")
	}
	return c, nil
}
