// Package frontend serves IDs from an embedded SDK, over plain HTTP and the Redis
// protocol. Every node has one, and so does the stand-alone gateway.
package frontend

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/hcslog"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/metrics"
)

// A request waits for the cluster for between these two times.
const (
	shortestWait = 3 * time.Second
	longestWait  = shortestWait + time.Second
)

const maxWaiting = 4096

// Frontend owns a client, and a handle for each sequence that is in use.
type Frontend struct {
	client  *client.Client
	log     hclog.Logger
	guard   *access.Guard
	metrics *metrics.Registry
	handles handles
	waiting atomic.Int64
	// deadline is shared by all requests and renewed each second. A timer for each
	// would cost more than the ID.
	deadline atomic.Pointer[deadline]
	bulk     chan struct{} // a token for each large reply that is being made

	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

type deadline struct {
	context.Context
	release context.CancelFunc
}

// New returns a Frontend for the cluster at those endpoints. It does not connect yet.
func New(endpoints []string, guard *access.Guard, registry *metrics.Registry, log hclog.Logger, options ...client.Option) (*Frontend, error) {
	c, err := client.New(endpoints, append(options, client.WithDropOnReset(), client.WithLogger(hcslog.New(log)))...)
	if err != nil {
		return nil, err
	}
	f := &Frontend{client: c, guard: guard, metrics: registry, log: log, handles: handles{client: c, byName: map[string]*handle{}}, bulk: make(chan struct{}, maxBulkReplies)}
	f.running, f.stop = context.WithCancel(context.Background())
	f.renewDeadline()
	f.tasks.Go(func() { f.every(longestWait-shortestWait, f.renewDeadline) })
	f.tasks.Go(func() { f.every(sweepInterval, func() { f.handles.sweep(f.running) }) })
	return f, nil
}

func (f *Frontend) renewDeadline() {
	d := new(deadline)
	d.Context, d.release = context.WithTimeout(f.running, longestWait)
	f.deadline.Store(d) // the old one ends by itself
}

func (f *Frontend) every(interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			work()
		case <-f.running.Done():
			return
		}
	}
}

// with runs a caller's request for count IDs on the handle of a sequence.
func (f *Frontend) with(ctx context.Context, caller access.Caller, name string, count int64, request func(context.Context, *client.Sequence) error) error {
	if err := caller.RequireSequence(name); err != nil {
		return err
	}
	if _, err := f.guard.Charge(caller.Token, max(count, 0), false); err != nil {
		return err
	}
	defer f.waiting.Add(-1)
	if f.waiting.Add(1) > maxWaiting {
		return wire.ErrOverloaded.Errorf("too many requests are waiting for IDs; try again")
	}
	err := f.handles.with(ctx, name, request)
	if err == nil {
		f.metrics.GatewayIDs.Add(float64(count))
	}
	return err
}

// Close gives back what the handles hold. Call it after the Ports are closed.
func (f *Frontend) Close(ctx context.Context) {
	if err := f.client.Close(ctx); err != nil {
		f.log.Warn("stopping without giving everything back", "error", err)
	}
	f.stop()
	f.tasks.Wait()
}
