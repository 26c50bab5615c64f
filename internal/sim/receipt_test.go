package sim

import (
	"math"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

type receiptBook struct {
	cycle.NopObserver
	settled []move.Record
}

func (b *receiptBook) Settled(r move.Record) { b.settled = append(b.settled, r) }

func playForReceipts(t *testing.T) (*play, *receiptBook) {
	s, pol := readStory(t, "testdata/receipt-of-a-load-move.yaml")
	p := newPlay(t, s.Spec, pol)
	book := &receiptBook{}
	p.cycle.Observers = append(p.cycle.Observers, book)
	return p, book
}

func (b *receiptBook) only(t *testing.T) move.Record {
	t.Helper()
	if len(b.settled) != 1 {
		t.Fatalf("%d receipts, want 1", len(b.settled))
	}
	t.Log(b.settled[0].DescribeReceipt())
	return b.settled[0]
}

func TestAReceiptWaitsForTheReadingsToPassTheMove(t *testing.T) {
	p, book := playForReceipts(t)
	p.control(time.Hour, time.Minute)
	r := book.only(t)
	predicted, got := r.Prediction, r.Receipt
	if wait := got.Measured.Sub(r.Ended); wait < 6*time.Minute || wait > 7*time.Minute {
		t.Errorf("measured %s after the move, want the first cycle past the window and the lag", wait)
	}
	if got.Loads == nil || got.CPUDelay == nil || got.Seconds == nil {
		t.Fatalf("the receipt lacks a part: %+v", got)
	}
	// The saturated host hid two cores of demand, so the prediction is that much too low.
	sum := func(l move.Loads) float64 { return 16 * (l.From.CPU + l.To.CPU) }
	if hidden := sum(*got.Loads) - sum(predicted.After); predicted.Before.From.CPU != 1 || predicted.After.From.CPU > 0.8 || math.Abs(hidden-2) > 0.01 {
		t.Errorf("predicted %+v, measured %+v", predicted, got.Loads)
	}
	if predicted.CPUDelay < 0.5 || *got.CPUDelay != 0 {
		t.Errorf("vCPU delay went from %v to %v, want from over 0.5 to 0", predicted.CPUDelay, *got.CPUDelay)
	}
	if *got.Seconds <= 0 || *got.Seconds > r.Ended.Sub(r.Started).Seconds() {
		t.Errorf("the migration took %v s of a move of %s", *got.Seconds, r.Ended.Sub(r.Started))
	}
}

func TestALaterRunAddsTheReceiptButAPreviewDoesNot(t *testing.T) {
	p, book := playForReceipts(t)
	_, err := p.cycle.Run(t.Context(), cycle.Options{})
	p.must(err)
	for range 3 {
		p.sleep(30 * time.Minute)
		later := p.Cycle(p.cycle.Policy)
		later.History, later.Observers = p.cycle.History, append(later.Observers, book)
		_, err = later.Preview(t.Context(), cycle.Balance{})
		p.must(err)
		_, err = later.Run(t.Context(), cycle.Options{})
		p.must(err)
	}
	if r := book.only(t); r.Receipt.Loads == nil || r.Receipt.Measured != epoch.Add(30*time.Minute) {
		t.Errorf("got %+v, want loads from the second run", r.Receipt)
	}
}

func TestAReceiptLeavesOutLoadThatIsUnknown(t *testing.T) {
	p, book := playForReceipts(t)
	p.control(2*time.Minute, time.Minute)
	p.host("idle").Fault = Missing
	p.control(time.Hour, time.Minute)
	r := book.only(t)
	if got := r.Receipt; got.Loads != nil || got.CPUDelay != nil || got.Seconds == nil || got.Measured.Sub(r.Ended) < 15*time.Minute {
		t.Errorf("got %+v, want the length alone, after 15 minutes", got)
	}
}
