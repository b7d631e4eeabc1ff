package client

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/rangealloc"
)

// Sequence is a handle on a sequence. Any number of goroutines may share it.
type Sequence struct {
	current atomic.Pointer[block] // replaced only when empty, and under mu

	client     *Client
	name       string
	prefetchAt float64
	fetching   context.Context // ends with Close
	stop       context.CancelFunc

	mu      sync.Mutex
	spare   *block    // the prefetched range, if it has landed
	fetch   *fetch    // the request in flight, if any
	waiters list.List // of *waiter; empty unless current is, and there is no spare
	pace    pace
	retired uint64 // the IDs taken from blocks before current
	stats   Stats
	closed  bool
}

func openSequence(ctx context.Context, c *Client, name string, options sequenceOptions) (*Sequence, error) {
	described, err := c.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &Sequence{client: c, name: name, prefetchAt: options.prefetchAt, pace: newPace(options, described.GetRangeSize())}
	first, err := c.allocate(ctx, name, s.pace.pinned, nil)
	if err != nil {
		return nil, err
	}
	s.current.Store(newBlock(first, s.prefetchAt))
	s.stats.Grants = 1
	s.pace.begin(time.Now())
	s.fetching, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Next returns an ID above every one that the handle's Next had returned before.
//
// With IDs in hand it takes no lock, allocates nothing, ignores ctx, and does not
// fail. With none, it waits for the cluster until ctx ends.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	b := s.current.Load()
	n := b.taken.Add(1)
	if n > b.size {
		ids, err := s.take(ctx, 1)
		return ids.First, err
	}
	if n == b.trigger {
		s.prefetch(b)
	}
	return b.ids.At(n - 1), nil
}

// Fill sets every element of ids, in rising order. After an error, none of them
// may be used.
func (s *Sequence) Fill(ctx context.Context, ids []int64) error {
	for len(ids) > 0 {
		taken, err := s.take(ctx, uint64(len(ids)))
		if err != nil {
			return err
		}
		n, id := taken.Len(), taken.First
		for i := range ids[:n] {
			ids[i] = id
			id += taken.Increment
		}
		ids = ids[n:]
	}
	return nil
}

// take returns from 1 to want IDs.
func (s *Sequence) take(ctx context.Context, want uint64) (rangealloc.Range, error) {
	for {
		b := s.current.Load()
		if ids, triggered, ok := b.claim(want); ok {
			if triggered {
				s.prefetch(b)
			}
			return ids, nil
		}
		w, err := s.replace(b, want)
		if err != nil {
			return rangealloc.Range{}, err
		}
		if w != nil {
			return s.wait(ctx, w)
		}
	}
}

// Close ends the handle: callers that wait, and all later ones, get ErrClosed. The
// IDs that it holds become a gap. It may be called again.
func (s *Sequence) Close(ctx context.Context) error {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		s.retired += s.current.Load().close()
		s.current.Store(new(block))
		s.spare = nil
		s.dismiss(ErrClosed)
	}
	inFlight := s.fetch
	s.mu.Unlock()

	s.stop()
	s.client.forget(s)
	if inFlight != nil {
		select {
		case <-inFlight.done:
		case <-ctx.Done(): // it is cancelled, and ends by itself
		}
	}
	return nil
}
