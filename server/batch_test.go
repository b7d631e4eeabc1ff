package server

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// stall leaves one request in an entry that cannot commit, and the others waiting
// behind it. The function that it returns lets them go, and gives their IDs in order.
func stall(t *testing.T, leader *testNode, followers []*testNode, requests int) (finish func() []int64) {
	var callers sync.WaitGroup
	t.Cleanup(callers.Wait)
	release, before := holdCommits(t, followers), leader.lastIndex()
	ids := make([]int64, requests)
	for i := range ids {
		callers.Go(func() {
			var err error
			if ids[i], err = leader.take(t.Context()); err != nil {
				t.Error(err)
			}
		})
		if i == 0 {
			eventually(t, "the first request is in the log", func() bool { return leader.lastIndex() > before })
		}
	}
	eventually(t, "the others wait", func() bool { return len(leader.batcher.queue) == requests-1 })
	return func() []int64 {
		release()
		callers.Wait()
		slices.Sort(ids)
		return ids
	}
}

func TestWaitingRequestsShareOneLogEntry(t *testing.T) {
	t.Parallel()
	const requests = 100
	leader, followers := startCluster(t, 3)
	before := leader.lastIndex()
	finish := stall(t, leader, followers, requests)

	refused := make(chan error, 1)
	go func() {
		_, err := leader.allocator.Allocate(t.Context(), &pb.AllocateRequest{Sequence: "nope"})
		refused <- err
	}()
	eventually(t, "a bad request waits among them", func() bool { return len(leader.batcher.queue) == requests })

	for i, id := range finish() {
		if id != int64(i+1) {
			t.Fatalf("ID number %d is %d: the grants overlap or leave gaps", i+1, id)
		}
	}
	wantRefusal(t, <-refused, rangealloc.ErrNotFound, "nope")
	if entries := leader.lastIndex() - before; entries != 2 {
		t.Errorf("%d log entries, want 2: the one in flight, and one for all who waited", entries)
	}
}

func TestRequestBeyondTheQueueIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const limit = 5
	leader, followers := startCluster(t, 3, func(c *Config) { c.MaxWaiting = limit })
	finish := stall(t, leader, followers, limit)
	leader.postAllocate(`{"sequence":"orders"}`).wantRefusal(t, httpRefusal{429, "resource_exhausted", "overloaded", "try again"})
	finish()
	leader.wantNext(limit + 1)
}

func TestCallersThatLeftStillCountAgainstTheQueueButGetNoGrant(t *testing.T) {
	t.Parallel()
	b := newBatcher(&group{running: t.Context()}, 2)
	left, leave := context.WithCancel(t.Context())
	leave()
	for range 2 {
		wantError(t, b.grant(left, fsm.Request{}).Err, "canceled")
	}
	wantError(t, b.grant(t.Context(), fsm.Request{}).Err, "overloaded")
	if batch := b.seal(&waiter{ctx: t.Context()}, 0, time.Time{}); len(batch) != 1 || len(b.queue) != 0 {
		t.Errorf("%d requests in the batch and %d in the queue, want 1 and 0", len(batch), len(b.queue))
	}
}

func TestBatchIsBounded(t *testing.T) {
	t.Parallel()
	b := newBatcher(nil, maxBatch+1)
	for range maxBatch + 1 {
		b.queue <- &waiter{ctx: t.Context()}
	}
	if batch := b.seal(<-b.queue, 0, time.Time{}); len(batch) != maxBatch || len(b.queue) != 1 {
		t.Errorf("%d requests in the batch and %d in the queue, want %d and 1", len(batch), len(b.queue), maxBatch)
	}
}

func TestBatchWaitsForTheExpectedCallersButNotPastItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBatcher(nil, 10)
		arriveAfter := func(delays ...time.Duration) {
			for _, delay := range delays {
				time.AfterFunc(delay, func() { b.queue <- &waiter{ctx: t.Context()} })
			}
		}
		for _, tc := range []struct {
			expected, want int
			took           time.Duration
		}{{3, 3, 2 * time.Millisecond}, {4, 3, maxLinger}} {
			began := time.Now()
			arriveAfter(time.Millisecond, 2*time.Millisecond)
			batch := b.seal(&waiter{ctx: t.Context()}, tc.expected, began.Add(maxLinger))
			if len(batch) != tc.want || time.Since(began) != tc.took {
				t.Errorf("expecting %d, got %d after %s, want %d after %s", tc.expected, len(batch), time.Since(began), tc.want, tc.took)
			}
		}
	})
}
