// Package load keeps SDK clients taking IDs as fast as they can, and records what
// they are given.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/ledger"
)

const (
	// callTimeout is how long a Next may wait before it counts as failed.
	callTimeout = 30 * time.Second
	// rangesHeld is the most that a handle has: the current range, and the next.
	rangesHeld = 2
)

// Config describes a load.
type Config struct {
	Endpoints []string
	// Sequence is created if it does not exist.
	Sequence string
	// Clients is the number of SDK clients, each with one goroutine.
	Clients int
	// RangeSize is pinned: ranges left to grow would outlast any outage, and the
	// cluster would go untested.
	RangeSize int64
}

// Load is a set of running clients.
type Load struct {
	rangeSize int64
	callers   []*caller
	stopping  atomic.Bool
	running   sync.WaitGroup
}

type caller struct {
	client *client.Client
	taken  atomic.Int64

	// These belong to the caller's goroutine until it ends.
	ledger       ledger.Ledger
	failed       int
	firstFailure error
	longestCall  time.Duration
}

// Start connects the clients. They call Next until Stop, or until ctx ends.
func Start(ctx context.Context, config Config) (*Load, error) {
	l := &Load{rangeSize: config.RangeSize}
	for range config.Clients {
		if err := l.addCaller(ctx, config); err != nil {
			l.Stop(ctx)
			return nil, fmt.Errorf("starting a client: %w", err)
		}
	}
	return l, nil
}

func (l *Load) addCaller(ctx context.Context, config Config) error {
	sdk, err := client.New(config.Endpoints)
	if err != nil {
		return err
	}
	c := &caller{client: sdk}
	l.callers = append(l.callers, c)
	if err := sdk.CreateSequence(ctx, config.Sequence, client.Settings{}); err != nil {
		return err
	}
	sequence, err := sdk.Sequence(ctx, config.Sequence, client.WithRangeSize(config.RangeSize))
	if err != nil {
		return err
	}
	l.running.Go(func() {
		for !l.stopping.Load() && ctx.Err() == nil {
			c.call(ctx, sequence)
		}
	})
	return nil
}

func (c *caller) call(ctx context.Context, sequence *client.Sequence) {
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, began.Add(callTimeout))
	defer cancel()
	id, err := sequence.Next(ctx)
	c.longestCall = max(c.longestCall, time.Since(began))
	if err != nil {
		c.failed++
		c.firstFailure = cmp.Or(c.firstFailure, err)
		return
	}
	c.ledger.Add(id)
	c.taken.Add(1)
}

// Taken is the number of IDs so far.
func (l *Load) Taken() (total int64) {
	for _, c := range l.callers {
		total += c.taken.Load()
	}
	return total
}

// AwaitGrants waits until every client has used up all that it can hold now, and
// count ranges more. Those can only have reached it after this call began.
func (l *Load) AwaitGrants(ctx context.Context, count int64) error {
	goals := make([]int64, len(l.callers))
	for i, c := range l.callers {
		goals[i] = c.taken.Load() + (rangesHeld+count)*l.rangeSize
	}
	return cluster.Await(ctx, func() error {
		for i, c := range l.callers {
			if short := goals[i] - c.taken.Load(); short > 0 {
				return fmt.Errorf("client %d has %d IDs to go", i, short)
			}
		}
		return nil
	})
}

// Result is what the clients saw.
type Result struct {
	ledger.Report
	// Grants counts the ranges that were used to their end.
	Grants int64
	// Failed counts the calls of Next that returned an error.
	Failed       int
	FirstFailure error
	LongestCall  time.Duration
}

// Stop lets the calls in progress finish, closes the clients and audits their IDs.
// It may be repeated.
func (l *Load) Stop(ctx context.Context) Result {
	l.stopping.Store(true)
	l.running.Wait()
	var result Result
	var ledgers []ledger.Ledger
	for _, c := range l.callers {
		_ = c.client.Close(ctx) // whatever it fails to give back is a gap
		ledgers = append(ledgers, c.ledger)
		result.Grants += c.taken.Load() / l.rangeSize
		result.Failed += c.failed
		result.FirstFailure = cmp.Or(result.FirstFailure, c.firstFailure)
		result.LongestCall = max(result.LongestCall, c.longestCall)
	}
	result.Report = ledger.Audit(ledgers...)
	return result
}

// Err is nil if IDs were issued, none twice, and no call failed.
func (r Result) Err() (err error) {
	if r.IDs == 0 {
		err = errors.New("no ID was issued")
	}
	if r.Duplicates > 0 {
		err = fmt.Errorf("%d IDs were issued twice, beginning with %d to %d", r.Duplicates, r.Overlaps[0].First, r.Overlaps[0].Last)
	}
	if r.Failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d calls of Next failed, among them: %w", r.Failed, r.FirstFailure))
	}
	return err
}
