package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// timeoutGrace lets a run that keeps to --timeout end by itself, and say how far it got.
const timeoutGrace = 5 * time.Second

// withTimeout also ends the requests that get no answer. A timeout of zero is no limit.
func withTimeout(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	if timeout == 0 {
		return work(ctx)
	}
	passed := fmt.Errorf("the --timeout of %s passed while waiting for a server or for the lock", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout+timeoutGrace, passed)
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), passed) && !errors.Is(err, passed) {
		return fmt.Errorf("%w: %w", passed, err)
	}
	return err
}
