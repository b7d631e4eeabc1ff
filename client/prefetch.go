package client

import (
	"container/list"
	"context"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
)

// fetch is a request for a range. It outlives its callers, and tries until it
// is granted, refused for good, or closed.
type fetch struct {
	done    chan struct{}
	trouble error // why it has not succeeded yet; under Sequence.mu
}

// waiter is a caller that found no ID in hand. Waiters are served in order, and
// before anyone else sees the new range, so none starves.
type waiter struct {
	want   uint64
	place  *list.Element
	served chan struct{}
	ids    rangealloc.Range
	err    error
}

// prefetch is called by whoever reached b's trigger.
func (s *Sequence) prefetch(b *block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current.Load() == b {
		s.startFetch()
	}
}

// replace deals with an empty block. Without a waiter or an error, there is a new one.
func (s *Sequence) replace(empty *block, want uint64) (*waiter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, ErrClosed
	case s.current.Load() != empty:
		return nil, nil
	case s.spare != nil:
		s.installSpare()
		return nil, nil
	}
	s.stats.Stalls++
	s.startFetch()
	w := &waiter{want: want, served: make(chan struct{})}
	w.place = s.waiters.PushBack(w)
	return w, nil
}

func (s *Sequence) wait(ctx context.Context, w *waiter) (rangealloc.Range, error) {
	select {
	case <-w.served:
		return w.ids, w.err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.place == nil {
		return w.ids, w.err
	}
	s.waiters.Remove(w.place)
	return rangealloc.Range{}, remote.Unavailable(ctx, s.fetch.trouble)
}

// The methods from here on, but for run, need s.mu.

func (s *Sequence) startFetch() {
	if s.fetch == nil && s.spare == nil {
		s.fetch = &fetch{done: make(chan struct{})}
		b := s.current.Load()
		go s.run(s.fetch, s.pace.nextSize(time.Now(), s.retired+b.used(), b.size))
	}
}

func (s *Sequence) run(f *fetch, count int64) {
	defer close(f.done)
	s.mu.Lock()
	before := s.stats.LastError
	s.mu.Unlock()
	troubled := false
	ids, err := s.client.allocate(s.fetching, s.name, count, func(trouble error) {
		if !troubled && !wire.Definite(trouble) {
			s.client.log.Warn("allot: a range is delayed; trying on", "sequence", s.name, "error", trouble)
		}
		troubled = true
		s.mu.Lock()
		defer s.mu.Unlock()
		f.trouble, s.stats.LastError = trouble, trouble
	})
	s.mu.Lock()
	news := !s.closed && (before == nil || wire.Reason(before) != wire.Reason(err))
	s.land(ids, err)
	s.mu.Unlock()
	if err != nil && news {
		s.client.log.Error("allot: a range was refused", "sequence", s.name, "error", err)
	} else if err == nil && troubled {
		s.client.log.Info("allot: the delayed range has arrived", "sequence", s.name)
	}
}

func (s *Sequence) land(ids rangealloc.Range, err error) {
	s.fetch = nil
	if s.closed {
		return
	}
	s.stats.LastError = err
	if err != nil {
		// The refusal is not kept: the next caller that runs out asks again.
		s.dismiss(err)
		return
	}
	s.stats.Grants++
	s.spare = newBlock(ids, s.prefetchAt)
	if s.waiters.Len() > 0 {
		s.installSpare()
	}
}

func (s *Sequence) installSpare() {
	b, due := s.spare, false
	for s.waiters.Len() > 0 {
		ids, triggered, ok := b.claim(s.waiters.Front().Value.(*waiter).want)
		if !ok {
			break
		}
		due = due || triggered
		s.serveFirst(ids, nil)
	}
	s.retired += s.current.Swap(b).size
	s.spare = nil
	if due {
		s.startFetch()
	}
}

func (s *Sequence) dismiss(err error) {
	for s.waiters.Len() > 0 {
		s.serveFirst(rangealloc.Range{}, err)
	}
}

func (s *Sequence) serveFirst(ids rangealloc.Range, err error) {
	w := s.waiters.Remove(s.waiters.Front()).(*waiter)
	w.place, w.ids, w.err = nil, ids, err
	close(w.served)
}
