package server

import (
	"context"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
)

// maxBatch keeps a log entry small enough to replicate within the peer timeout.
const maxBatch = 1024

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
	for {
		select {
		case first := <-b.queue:
			b.commit(ctx, b.seal(first))
		case <-ctx.Done():
			return
		}
	}
}

// seal takes the requests that are waiting now. Whoever comes later waits for the
// next entry, so a grant is always committed after its request arrived.
func (b *batcher) seal(first *waiter) []*waiter {
	batch := []*waiter{first}
	for range min(len(b.queue), maxBatch-1) {
		if w := <-b.queue; w.ctx.Err() == nil {
			batch = append(batch, w)
		}
	}
	return batch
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
