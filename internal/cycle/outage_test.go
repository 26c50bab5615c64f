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

func TestWhatIsRetriedOutsideACycle(t *testing.T) {
	restarting, refused := apierrors.NewServiceUnavailable("restarting"), &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for name, tc := range map[string]struct {
		fault    error
		answered bool
		lasts    time.Duration
		waited   time.Duration
		mended   bool
	}{
		"a 503 at the first request":  {fault: restarting, lasts: 5 * time.Second, waited: 7 * time.Second, mended: true},
		"a 503 for good":              {fault: restarting, lasts: time.Hour, waited: outageLimit},
		"a server that never answers": {fault: refused, lasts: time.Hour},
		"a server that has answered":  {fault: refused, answered: true, lasts: time.Second, waited: time.Second, mended: true},
		"a refusal":                   {fault: apierrors.NewUnauthorized("who?"), answered: true, lasts: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			world := &fake{}
			c := world.cycle()
			if tc.answered {
				if _, err := c.Read(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			err := c.Retry().Do(t.Context(), func() error {
				if world.elapsed < tc.lasts {
					return tc.fault
				}
				return nil
			})
			same(t, "success", tc.mended, err == nil)
			same(t, "the time waited", tc.waited, world.elapsed)
		})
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
