package sim

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAnInterruptEndsASleepHalfway(t *testing.T) {
	w, err := New(Spec{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.after(time.Minute, interrupt)
	if err := w.Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) || w.Elapsed() != time.Minute {
		t.Errorf("got %v after %s", err, w.Elapsed())
	}
}
