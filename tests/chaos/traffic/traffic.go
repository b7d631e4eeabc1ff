// Package traffic keeps callers of every kind taking IDs, and records what they
// get. It judges nothing.
package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/tests/chaos/history"
	"github.com/allot-ids/allot/tests/internal/cluster"
)

// maxRest paces a caller, so that a long run leaves the machine room for its faults.
const maxRest = 50 * time.Millisecond

var sequences = []struct {
	name     string
	settings client.Settings
}{
	{"orders", client.Settings{}},
	{"strided", client.Settings{Increment: new(int64(7))}},
}

// source is one way to get IDs.
type source interface {
	// take returns what it got, which is nothing if the cluster was unavailable.
	// An error is a refusal.
	take(context.Context, *rand.Rand) ([]history.Grant, error)
	close()
}

// kinds are the callers that start at each endpoint.
var kinds = []struct {
	name     string
	sequence string
	open     func(ctx context.Context, endpoints []string, sequence string) (source, error)
}{
	{"sdk", "orders", openSDK},
	// Without after, nothing stands between a cluster that has lost a grant and
	// the duplicate that shows it.
	{"raw", "orders", openRaw(false)},
	{"raw-after", "strided", openRaw(true)},
}

// Traffic is a set of running callers.
type Traffic struct {
	recorder *history.Recorder
	callers  []*caller
	// direct counts the grants that were asked of the cluster, not of an SDK's memory.
	direct atomic.Int64

	turns   sync.RWMutex // held for reading by each call
	stop    context.CancelFunc
	running sync.WaitGroup
}

type caller struct {
	source
	name, sequence  string
	served, refused atomic.Int64
}

// CreateSequences makes the sequences that the callers use.
func CreateSequences(ctx context.Context, endpoints []string) error {
	sdk, err := client.New(endpoints)
	if err != nil {
		return err
	}
	defer sdk.Close(ctx)
	for _, sequence := range sequences {
		if err := sdk.CreateSequence(ctx, sequence.name, sequence.settings); err != nil {
			return err
		}
	}
	return nil
}

// Start sets the callers going, until Stop. The context covers only the start.
func Start(ctx context.Context, endpoints []string, seed uint64, recorder *history.Recorder) (*Traffic, error) {
	if err := CreateSequences(ctx, endpoints); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &Traffic{recorder: recorder, stop: stop}
	for i := range endpoints {
		rotated := slices.Concat(endpoints[i:], endpoints[:i])
		for _, kind := range kinds {
			opened, err := kind.open(ctx, rotated, kind.sequence)
			if err != nil {
				t.Stop()
				return nil, err
			}
			c := &caller{source: opened, name: fmt.Sprintf("%s-%d", kind.name, i+1), sequence: kind.sequence}
			random := rand.New(rand.NewPCG(seed, uint64(len(t.callers))))
			t.callers = append(t.callers, c)
			t.running.Go(func() {
				defer c.close()
				for running.Err() == nil {
					t.call(running, c, random)
					time.Sleep(time.Duration(random.Int64N(int64(maxRest))))
				}
			})
		}
	}
	return t, nil
}

func (t *Traffic) call(ctx context.Context, c *caller, random *rand.Rand) {
	t.turns.RLock()
	defer t.turns.RUnlock()
	span := history.Span{Began: t.recorder.Now()}
	grants, err := c.take(ctx, random)
	span.Ended = t.recorder.Now()
	for _, grant := range grants {
		grant.Span, grant.Caller, grant.Sequence = span, c.name, c.sequence
		t.recorder.Record(history.Event{Grant: &grant})
		if grant.Cluster != "" {
			t.direct.Add(1)
		}
	}
	if err != nil && ctx.Err() == nil {
		t.recorder.Record(history.Event{Refusal: &history.Refusal{Span: span, Caller: c.name, Reason: wire.Reason(err), Message: err.Error()}})
		c.refused.Add(1)
	} else if len(grants) > 0 {
		c.served.Add(1)
	}
}

// Stop ends the calls in progress, and the callers.
func (t *Traffic) Stop() {
	t.stop()
	t.running.Wait()
}

// Paused runs inspect while no call is in progress. The cluster must be serving.
func (t *Traffic) Paused(inspect func() error) error {
	t.turns.Lock()
	defer t.turns.Unlock()
	return inspect()
}

// AwaitGrants waits until the cluster has answered count calls that began after
// this one, whoever made them.
func (t *Traffic) AwaitGrants(ctx context.Context, count int) error {
	goal := t.direct.Load() + int64(len(t.callers)+count)
	return cluster.Await(ctx, func() error {
		if short := goal - t.direct.Load(); short > 0 {
			return fmt.Errorf("the cluster has %d grants to go", short)
		}
		return nil
	})
}

// AwaitAllServed waits until each caller has got IDs from count calls that began
// after this one.
func (t *Traffic) AwaitAllServed(ctx context.Context, count int) error {
	return t.awaitEach(ctx, count, "served", func(c *caller) int64 { return c.served.Load() })
}

// AwaitAllRefused waits until each caller has been refused a call that began after
// this one.
func (t *Traffic) AwaitAllRefused(ctx context.Context) error {
	return t.awaitEach(ctx, 1, "refused", func(c *caller) int64 { return c.refused.Load() })
}

func (t *Traffic) awaitEach(ctx context.Context, count int, what string, tally func(*caller) int64) error {
	goals := make([]int64, len(t.callers))
	for i, c := range t.callers {
		goals[i] = tally(c) + int64(count) + 1 // a call may be in progress
	}
	return cluster.Await(ctx, func() error {
		for i, c := range t.callers {
			if tally(c) < goals[i] {
				return fmt.Errorf("caller %s is not being %s", c.name, what)
			}
		}
		return nil
	})
}
