// Package replay plays recorded load in virtual time under several policies,
// and scores each run. Equal input gives an equal comparison.
package replay

import (
	"context"
	"errors"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

// Scenario is a cluster and the load that it will see.
type Scenario struct {
	Spec     sim.Spec
	Length   time.Duration
	Warnings []string
}

// Contender is a way to balance a cluster.
type Contender struct{ Name string }

// Comparison holds a run for each contender.
type Comparison struct{}

// Compare plays the scenario once for each contender.
func Compare(context.Context, Scenario, []Contender) (*Comparison, error) {
	return nil, errors.ErrUnsupported
}
