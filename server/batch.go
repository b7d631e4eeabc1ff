package server

import (
	"context"
	"slices"
	"time"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
)

const (
	// maxBatch keeps a log entry small enough to replicate within the peer timeout.
	maxBatch = 1024
	// After a batch of at least crowd requests, the next may wait up to maxLinger to fill.
	crowd     = 8
	maxLinger = 3 * time.Millisecond
)

var errOverloaded = wire.ErrOverloaded.Errorf("the node is overloaded: too many requests are waiting; try again, with larger ranges")

// batcher lets the requests that arrive during one commit share the next.
type batcher struct {
	group *group
	queue chan *waiter
}

type waiter struct {
	ctx     context.Context
	request fsm.Request
	answer  chan fsm.Grant
}

func newBatcher(g *group, maxWaiting int) *batcher {
	return &batcher{group: g, queue: make(chan *waiter, maxWaiting)}
}

// grant returns only what a committed entry granted. If the caller leaves first,
// its range is a gap.
func (b *batcher) grant(ctx context.Context, request fsm.Request) fsm.Grant {
	w := &waiter{ctx: ctx, request: request, answer: make(chan fsm.Grant, 1)}
	select {
	case b.queue <- w:
	default:
		return fsm.Grant{Err: errOverloaded}
	}
	select {
	case grant := <-w.answer:
		return grant
	case <-ctx.Done():
		return fsm.Grant{Err: ctx.Err()}
	case <-b.group.running.Done():
		return fsm.Grant{Err: errStopping}
	}
}

func (b *batcher) run(ctx context.Context) {
	var expected int
	var until time.Time
	for {
		select {
		case first := <-b.queue:
			batch := b.seal(first, expected, until)
			began := time.Now()
			b.commit(ctx, batch)
			// A crowd that was just answered is about to ask again. Left alone it would
			// split into two that take turns, and pay for twice the entries. The wait for
			// it is in proportion to the commit that it saves.
			expected, until = 0, time.Now().Add(min(2*time.Since(began), maxLinger))
			if len(batch) >= crowd {
				expected = min(len(b.queue)+len(batch)*9/10, maxBatch)
			}
		case <-ctx.Done():
			return
		}
	}
}

// seal takes the requests that are waiting, once there are as many as expected or the
// time is up. Whoever comes later waits for the next entry, so a grant is always
// committed after its request arrived.
func (b *batcher) seal(first *waiter, expected int, until time.Time) []*waiter {
	batch := []*waiter{first}
	if expected > 1 {
		timeUp := time.After(time.Until(until))
		for len(batch) < expected {
			select {
			case w := <-b.queue:
				batch = append(batch, w)
			case <-timeUp:
				expected = 0
			}
		}
	}
	for range min(len(b.queue), maxBatch-len(batch)) {
		batch = append(batch, <-b.queue)
	}
	return append(batch[:1], slices.DeleteFunc(batch[1:], func(w *waiter) bool { return w.ctx.Err() != nil })...)
}

func (b *batcher) commit(ctx context.Context, batch []*waiter) {
	command := &fsm.Allocate{Requests: make([]fsm.Request, len(batch))}
	for i, w := range batch {
		command.Requests[i] = w.request
	}
	result, err := b.group.propose(ctx, command)
	for i, w := range batch {
		if err != nil {
			w.answer <- fsm.Grant{Err: err}
		} else {
			w.answer <- result.Grants[i]
		}
	}
}
