package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// ErrNoHistory means that the session's load source, if it has one, keeps no history.
var ErrNoHistory = errors.New("load history comes from Prometheus alone")

// LoadHistory returns the cluster as it is now, and its CPU use over the given time, in equal steps. It only reads.
func (s *Session) LoadHistory(ctx context.Context, length time.Duration) (*usage.Cluster, []*metrics.Load, error) {
	if s.load.settings.source == policy.MetricsServer {
		return nil, nil, fmt.Errorf("%w, and the policy reads load from metrics-server", ErrNoHistory)
	}
	if _, resumed := s.Clock.(stoppedClock); resumed {
		return nil, nil, fmt.Errorf("%w, and a file of 'virt-rebalancer snapshot' holds one moment; read the cluster instead", ErrNoHistory)
	}
	if s.Load == nil {
		return nil, nil, fmt.Errorf("%w: %s", ErrNoHistory, cmp.Or(strings.Join(s.load.warnings, "; "), noPrometheus))
	}
	state, err := s.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if state.LoadErr != nil {
		return nil, nil, state.LoadErr
	}
	var steps []*metrics.Load
	for _, client := range clientsOf(s.Load) {
		steps, err = client.History(ctx, state.Now, length, state.Objects.Nodes)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
			break
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return state.Cluster, steps, nil
}

// clientsOf returns the Prometheus clients behind a source that has been read.
func clientsOf(from cycle.LoadSource) loadSource {
	switch from := from.(type) {
	case loadSource:
		return from
	case tokenless:
		return from.loadSource
	case *configuredPrometheus:
		return from.client
	case optionalLoad:
		return clientsOf(from.LoadSource)
	}
	return nil
}
