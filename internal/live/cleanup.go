package live

import (
	"context"
	"errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cleanup"
)

// Cleanup removes all that we have made at the site.
func (s *Site) Cleanup(ctx context.Context, opts cleanup.Options) (*cleanup.Result, error) {
	if s.api == nil {
		return nil, errors.New("a snapshot cannot be cleaned up")
	}
	return cleanup.Run(ctx, s.api.Clients, s.Namespace, opts)
}
