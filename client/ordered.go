package client

import (
	"context"

	"github.com/allot-ids/allot/rangealloc"
)

// ordered is the source of an ordered sequence. It holds nothing: an ID must be
// granted after its call began. Callers that wait together share one request.
type ordered struct{ *supply }

func (o *ordered) take(ctx context.Context, want uint64) (rangealloc.Range, error) {
	o.mu.Lock()
	if o.closed {
		o.mu.Unlock()
		return rangealloc.Range{}, ErrClosed
	}
	w := o.enqueue(want)
	o.startFetch()
	o.mu.Unlock()
	return o.wait(ctx, w)
}

func (o *ordered) takeAll(ctx context.Context, count int64) (rangealloc.Range, error) {
	return o.allocateAll(ctx, count)
}

// startFetch seals the batch before it is sent. It needs o.mu.
func (o *ordered) startFetch() {
	if o.fetch != nil || o.waiters.Len() == 0 {
		return
	}
	var count uint64
	for e := o.waiters.Front(); e != nil; e = e.Next() {
		count = min(count+e.Value.(*waiter).want, maxBlockSize)
	}
	start(o.supply, func(ctx context.Context, report func(error)) (rangealloc.Lease, error) {
		return o.client.allocate(ctx, o.name, rangealloc.Request{Count: int64(count), AllowFewer: true}, report)
	}, o.land)
	o.seal()
}

// land burns what is left over, which was for callers that have gone.
func (o *ordered) land(f *fetch, granted rangealloc.Lease) {
	b := newBlock(granted, 1)
	o.share(b, f)
	o.counts.Issued += b.used()
	o.startFetch()
}

func (*ordered) drop() {}

func (o *ordered) stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.counts
}

func (o *ordered) close(ctx context.Context) error {
	o.mu.Lock()
	o.shut()
	o.mu.Unlock()
	o.stop()
	o.finish(ctx)
	return nil
}
