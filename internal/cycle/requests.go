package cycle

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// writeTimeout bounds a write that has to finish although the caller has given up.
	writeTimeout = 30 * time.Second
	// clearTimeout allows for two requests to each of a few thousand nodes.
	clearTimeout = 2 * time.Minute
	// deadlineGrace is all that such a write gets once the caller's own deadline has passed.
	deadlineGrace = 3 * time.Second
	// lastTry is all that it gets once an earlier write has used that grace up.
	lastTry = time.Second
	// insistLimit is shorter than outageLimit, since it may follow on that.
	insistLimit = 30 * time.Second
)

// detached returns a context that outlives the cancellation of another by up to the limit, and its deadline by deadlineGrace.
func detached(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set {
		limit = min(limit, max(lastTry, time.Until(deadline)+deadlineGrace))
	}
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}

// unavailable reports whether the API server, or a proxy before it, could not take a request for now.
func unavailable(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && (status.ErrStatus.Code == http.StatusTooManyRequests || status.ErrStatus.Code >= http.StatusBadGateway)
}

// outOfReach also holds for a request that got no answer. Neither says anything about what was asked for.
func outOfReach(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || unavailable(err)
}

// unanswered reports whether a request got no answer, or one that blames the server.
func unanswered(err error) bool { return outOfReach(err) || apierrors.IsInternalError(err) }

// insist repeats a write that no later cycle would, while the API server is out of reach.
func insist(ctx context.Context, clock Clock, write func() error) error {
	for began := clock.Now(); ; {
		err := write()
		if !outOfReach(err) || clock.Now().Sub(began) >= insistLimit || clock.Sleep(ctx, firstPause) != nil {
			return err
		}
	}
}
