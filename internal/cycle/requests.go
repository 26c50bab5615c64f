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

// Retry repeats a request for as long as a run waits out an outage of the API server.
type Retry struct {
	Clock   Clock
	Waiting func(why string)
	// answered is set once the server has. One that never has is likelier misnamed than restarting.
	answered bool
}

// Retry returns the one for the requests that a run makes outside its cycles.
func (c *Cycle) Retry() Retry { return Retry{c.Clock, c.Observers.Waiting, c.answered} }

func (r Retry) worthwhile(err error) bool { return unavailable(err) || (r.answered && unanswered(err)) }

// Do returns the error of the last try.
func (r Retry) Do(ctx context.Context, try func() error) error {
	for began, pause := r.Clock.Now(), firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if !r.worthwhile(err) || ctx.Err() != nil || r.Clock.Now().Sub(began) >= outageLimit {
			return err
		}
		if r.Waiting(err.Error()); r.Clock.Sleep(ctx, pause) != nil {
			return err
		}
	}
}
