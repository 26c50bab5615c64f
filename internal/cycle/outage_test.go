package cycle

import (
	"context"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// mending is a clock at whose first pause all calls begin to work.
type mending struct{ *fake }

func (m mending) Sleep(ctx context.Context, d time.Duration) error {
	clear(m.failing)
	return m.fake.Sleep(ctx, d)
}

func TestAnOutageAtAnyWriteFailsNoRun(t *testing.T) {
	for _, fault := range []error{apierrors.NewServiceUnavailable("restarting"), &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}} {
		for call, moves := range map[string][]move.Move{"taint": {migration("a")}, "start": {migration("a")}, "clear": nil} {
			world := &fake{moves: moves, failing: map[string]error{call: fault}}
			c := world.cycle()
			c.Clock = mending{world}
			if outcome, err := world.run(t.Context(), c, Options{UntilBalanced: true}); err != nil || !outcome.TaintsCleared {
				t.Errorf("after %q at %s: %v", fault, call, err)
			}
		}
	}
}

func TestLateWritesShareOneGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		began := time.Now()
		for range 3 {
			hung, cancel := detached(ctx, writeTimeout)
			<-hung.Done()
			cancel()
		}
		same(t, "the time taken", deadlineGrace+2*lastTry, time.Since(began))
	})
}
