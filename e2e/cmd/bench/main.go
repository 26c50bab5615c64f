// Command bench measures virt-rebalancer and the descheduler on the same sandbox clusters, and
// prints Markdown tables. It needs Linux. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type bench struct {
	ours, descheduler          string // the binaries; without the second, only our side runs
	seeds, runs, cycles, nodes int
	firstSeed                  uint64
	interval                   time.Duration
}

func main() {
	b := bench{descheduler: os.Getenv("DESCHEDULER")}
	rows := flag.String("rows", strings.Join(b.rowNames(), ","), "what to measure; or hold, to keep the large cluster up for profiling")
	flag.StringVar(&b.ours, "binary", "bin/virt-rebalancer", "the virt-rebalancer to measure")
	flag.IntVar(&b.seeds, "seeds", 5, "how many clusters with hot hosts")
	flag.Uint64Var(&b.firstSeed, "first-seed", 1, "the seed of each small row's first run; the next runs count up")
	flag.IntVar(&b.runs, "runs", 3, "how often every other row runs")
	flag.IntVar(&b.nodes, "nodes", 1000, "the size of the large cluster")
	flag.IntVar(&b.cycles, "cycles", 10, "how many cycles of a running controller are measured; some of our work comes only every five minutes")
	flag.DurationVar(&b.interval, "interval", 30*time.Second, "between the cycles of a running controller")
	flag.Parse()
	if err := b.run(strings.Split(*rows, ",")); err != nil {
		log.Fatal(err)
	}
}

func (b bench) rowNames() []string {
	var names []string
	for _, s := range b.scenarios() {
		names = append(names, s.name)
	}
	return append(names, "hour", "days", "large")
}

func (b bench) run(rows []string) error {
	if min(b.seeds, b.runs, b.cycles) < 1 || b.nodes < 10 || b.interval < 10*time.Second {
		return errors.New("give at least 1 seed, 1 run, 1 cycle, 10 nodes and an interval of 10s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if slices.Equal(rows, []string{"hold"}) {
		return b.hold(ctx)
	}
	for _, row := range rows {
		if !slices.Contains(b.rowNames(), row) {
			return fmt.Errorf("there is no row %q: choose from %s", row, strings.Join(b.rowNames(), ", "))
		}
	}
	if b.descheduler == "" {
		log.Print("DESCHEDULER names no binary, so only virt-rebalancer is measured.")
	}
	for _, s := range b.scenarios() {
		if !slices.Contains(rows, s.name) {
			continue
		}
		if err := b.compare(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	for _, past := range pasts {
		if !slices.Contains(rows, past.name) {
			continue
		}
		if err := b.traffic(ctx, past); err != nil {
			return fmt.Errorf("%s: %w", past.name, err)
		}
	}
	if slices.Contains(rows, "large") {
		return b.large(ctx)
	}
	return nil
}

// sides are the programs, in the order in which they take turns.
func (b bench) sides() []side {
	if b.descheduler == "" {
		return []side{ours}
	}
	return []side{ours, theirs}
}
