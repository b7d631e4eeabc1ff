package client_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/server/servertest"
)

var ordered = client.Settings{Kind: client.Ordered}

// queue starts a call of Next, and returns once it is waiting.
func queue(ctx context.Context, t *testing.T, s *client.Sequence) (result func() int64) {
	id, stalls := make(chan int64, 1), s.Stats().Stalls
	go func() {
		got, _ := s.Next(ctx)
		id <- got
	}()
	eventually(t, "the caller waits", func() bool { return s.Stats().Stalls > stalls })
	return func() int64 { return <-id }
}

func TestWaitingCallersShareARequestButNeverOneInFlight(t *testing.T) {
	f := newFake(t, ordered)
	s, ctx := open(t, connect(t, f.endpoints), "orders"), patiently(t)
	_, release := f.hold()
	var callers []func() int64
	for range 6 {
		callers = append(callers, queue(ctx, t, s))
	}
	release()
	for i, result := range callers {
		if id := result(); id != int64(i+1) {
			t.Errorf("caller %d got %d", i+1, id)
		}
	}
	if seen := f.seen(); len(seen) != 2 || seen[0].GetCount() != 1 || seen[1].GetCount() != 5 || s.Stats().InHand != 0 {
		t.Errorf("sent %v and holds %d, want a request for 1, one for 5, and nothing held", seen, s.Stats().InHand)
	}
}

func TestCancelledCallersIDIsBurned(t *testing.T) {
	f := newFake(t, ordered)
	s := open(t, connect(t, f.endpoints), "orders")
	_, release := f.hold()
	ctx, cancel := context.WithCancel(t.Context())
	gone := queue(ctx, t, s)
	cancel()
	gone()
	later := queue(patiently(t), t, s)
	release()
	if id := later(); id != 2 {
		t.Errorf("got %d, want 2: ID 1 was asked for before the call began", id)
	}
}

func TestOrderedBatchLargerThanAGrantOrThanWhatIsLeftIsServedInTurn(t *testing.T) {
	t.Parallel()
	c, name := create(t, client.Settings{Kind: client.Ordered, Max: n(100), MaxRangeSize: n(3)})
	s, ctx := open(t, c, name), patiently(t)
	if ids := together(t, 20, client.ErrExhausted, func(int) ([]int64, error) { return drain(ctx, s, 101) }); len(ids) != 100 {
		t.Errorf("got %d IDs, want all 100", len(ids))
	}
}

// rising is a counter that may skip. With a call's result as part of the operation,
// Porcupine looks for an order of the calls in which the IDs rise.
var rising = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(last, _, id any) (bool, any) { return id.(int64) > last.(int64), id },
}

// history is the calls of several goroutines, with when each began and ended.
type history struct {
	mu    sync.Mutex
	clock atomic.Int64
	calls []porcupine.Operation
}

func (h *history) record(ctx context.Context, from source) error {
	began := h.clock.Add(1)
	id, err := from.Next(ctx)
	if ended := h.clock.Add(1); err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.calls = append(h.calls, porcupine.Operation{Call: began, Output: id, Return: ended})
	}
	return err
}

func (h *history) length() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.calls)
}

func TestOrderedHistoryIsLinearizableThroughFailovers(t *testing.T) {
	t.Parallel()
	cluster := servertest.Start(t)
	must(t, connect(t, cluster.Endpoints()).CreateSequence(patiently(t), "log", ordered))
	var h history
	var callers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer callers.Wait()
	defer stop()
	for i := range 3 {
		// Each client begins at another node.
		s := open(t, connect(t, slices.Concat(cluster.Endpoints()[i:], cluster.Endpoints()[:i])), "log")
		for _, from := range []source{s, s.Cursor()} {
			callers.Go(func() {
				for ctx.Err() == nil {
					if err := h.record(ctx, from); err != nil && ctx.Err() == nil {
						t.Errorf("a caller noticed: %v", err)
						return
					}
				}
			})
		}
		callers.Go(func() { // an impatient one, whose IDs must go to nobody else
			for ctx.Err() == nil {
				brief, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
				_ = h.record(brief, s)
				cancel()
			}
		})
	}
	progress := func() {
		goal := h.length() + 200
		eventually(t, "200 more calls have returned", func() bool { return h.length() >= goal })
	}
	for range 2 {
		progress()
		cluster.StopNode(cluster.Leader())
		progress()
		cluster.Restart()
	}
	stop()
	callers.Wait()
	if result := porcupine.CheckOperationsTimeout(rising, h.calls, time.Minute); result != porcupine.Ok {
		t.Errorf("a history of %d calls is %s", len(h.calls), result)
	}
}

func TestRangedHistoryOfTwoHandlesIsNotLinearizable(t *testing.T) {
	c, name := create(t, client.Settings{Kind: client.Ranged})
	lower, higher := open(t, c, name), open(t, c, name)
	var h history
	must(t, h.record(t.Context(), higher))
	must(t, h.record(t.Context(), lower))
	if porcupine.CheckOperations(rising, h.calls) {
		t.Errorf("the model accepts %+v", h.calls)
	}
}
