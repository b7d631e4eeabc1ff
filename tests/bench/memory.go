package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/google/uuid"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/tests/internal/ledger"
)

const (
	addName    = "a bare atomic add"
	nextName   = "allot Next"
	cursorName = "allot Cursor.Next"
	fillName   = "allot Fill"
	onTwo      = ", 2 goroutines"
	// chunk is how many IDs a loop makes between two looks at the clock. They fit the cache.
	chunk = 1 << 14
	// maxRuns ends a turn early where IDs are so scattered that their record grows large.
	maxRuns = 1 << 20
)

// loop sets every element of ids. Each is written out, since a call through a function
// value for each ID would cost as much as the ID.
type loop func(ctx context.Context, ids []int64) error

// inProcess is an entrant that times only its loops. Between them it records the IDs, and
// the goroutines set off together each time, so they always contend.
func inProcess(name string, goroutines int, newLoop func() loop) entrant {
	return entrant{name, func(ctx context.Context) (sample, error) {
		ledgers, busy, errs := make([]ledger.Ledger, goroutines), make([]time.Duration, goroutines), make([]error, goroutines)
		var arrivals, lastPass atomic.Int64
		var running sync.WaitGroup
		end := time.Now().Add(*turnTime / 4)
		for g := range goroutines {
			running.Go(func() {
				fill, ids := newLoop(), make([]int64, chunk)
				var own ledger.Ledger
				for pass := int64(1); lastPass.Load() == 0 || pass <= lastPass.Load(); pass++ {
					if errs[g] != nil || len(own) > maxRuns || time.Now().After(end) {
						lastPass.CompareAndSwap(0, pass)
					}
					for arrivals.Add(1); arrivals.Load() < pass*int64(goroutines); {
						runtime.Gosched()
					}
					began := time.Now()
					errs[g] = errors.Join(errs[g], fill(ctx, ids))
					busy[g] += time.Since(began)
					for _, id := range ids {
						own.Add(id)
					}
				}
				ledgers[g] = own
			})
		}
		running.Wait()
		var slowest time.Duration
		for _, took := range busy {
			slowest = max(slowest, took)
		}
		return sample{rate: float64(arrivals.Load()*chunk) / slowest.Seconds()}, errors.Join(errors.Join(errs...), audit(ledgers...))
	}}
}

func benchMemory(ctx context.Context, s *stage) error {
	c, err := s.allot(ctx, []string{"ids"}, []string{"flakes", "--kind", "snowflake"})
	if err != nil {
		return err
	}
	// Left to grow, a range would outlast the run. These are pinned so that it includes refills.
	handle, err := s.open(ctx, c, "ids", client.WithRangeSize(1<<25))
	if err != nil {
		return err
	}
	bulk, err := s.open(ctx, c, "ids", client.WithRangeSize(1<<28))
	if err != nil {
		return err
	}
	counter := new(paddedCounter)
	var entrants []entrant
	enter := func(name string, newLoop func() loop) {
		entrants = append(entrants, inProcess(name, 1, newLoop), inProcess(name+onTwo, 2, newLoop))
	}
	enter(addName, func() loop { return counter.loop })
	enter(nextName, func() loop { return byNext{handle}.loop })
	enter(cursorName, func() loop { return byCursor{bulk.Cursor()}.loop })
	enter(fillName, func() loop { return bulk.Fill })
	result, err := s.hold(ctx, "IDs from memory", entrants...)
	if err != nil {
		return err
	}
	s.atMost("Next, times an atomic add, 1 goroutine", result.ratio(addName, nextName), 1.5)
	s.atMost("Next, times an atomic add, 2 goroutines", result.ratio(addName+onTwo, nextName+onTwo), 1.2)
	s.atMost("Next, allocations", testing.AllocsPerRun(1e6, func() { _, _ = handle.Next(ctx) }), 0)
	stats := handle.Stats()
	s.atMost(fmt.Sprintf("Next, waits in %d refills", stats.Grants-1), float64(stats.Stalls), 0)
	for _, name := range []string{cursorName, fillName} {
		s.atLeast(name+", times the speed of an atomic add", result.ratio(name, addName), 1)
		s.atLeast(name+", 2 goroutines over 1", result.ratio(name+onTwo, name), 1.8)
	}

	one, err := s.open(ctx, c, "flakes")
	if err != nil {
		return err
	}
	four, err := s.open(ctx, c, "flakes", client.WithWorkers(4))
	if err != nil {
		return err
	}
	return benchSnowflakes(ctx, s, one, four)
}

func benchSnowflakes(ctx context.Context, s *stage, one, four *client.Sequence) error {
	const oneName, fourName, peerName = "allot, 1 worker", "allot, 4 workers", "bwmarrin/snowflake"
	node, err := snowflake.NewNode(1)
	if err != nil {
		return err
	}
	result, err := s.hold(ctx, "IDs sorted by time, 1 at once",
		unbroken(oneName, byNext{one}.loop), unbroken(fourName, byNext{four}.loop),
		unbroken(peerName, func(_ context.Context, ids []int64) error {
			for i := range ids {
				ids[i] = node.Generate().Int64()
			}
			return nil
		}),
		unbroken("UUIDv7", func(_ context.Context, ids []int64) error {
			for i := range ids {
				id, err := uuid.NewV7()
				if err != nil {
					return err
				}
				ids[i] = int64(binary.BigEndian.Uint64(id[:8])) // the time, which the library keeps rising
			}
			return nil
		}))
	if err == nil {
		s.atLeast("Snowflake, share of 4,096 a millisecond", result.median(oneName).rate/4096e3, 0.95)
		s.atLeast("Snowflake with 4 workers, times bwmarrin", result.ratio(fourName, peerName), 3)
	}
	return err
}

// unbroken times one long loop. Where a tick limits the rate, a pause between loops would
// be time for free.
func unbroken(name string, fill loop) entrant {
	ids := make([]int64, 1<<21)
	return entrant{name, func(ctx context.Context) (sample, error) {
		began := time.Now()
		err := fill(ctx, ids)
		rate := float64(len(ids)) / time.Since(began).Seconds()
		var record ledger.Ledger
		for _, id := range ids {
			record.Add(id)
		}
		return sample{rate: rate}, errors.Join(err, audit(record))
	}}
}

type paddedCounter struct {
	_ [128]byte
	atomic.Int64
	_ [128]byte
}

// The loops are methods, because the compiler inlines nothing into a closure that it has
// copied into another function.

func (c *paddedCounter) loop(_ context.Context, ids []int64) error {
	for i := range ids {
		ids[i] = c.Add(1)
	}
	return nil
}

type byNext struct{ *client.Sequence }

func (handle byNext) loop(ctx context.Context, ids []int64) (err error) {
	for i := range ids {
		if ids[i], err = handle.Next(ctx); err != nil {
			return err
		}
	}
	return nil
}

type byCursor struct{ *client.Cursor }

func (cursor byCursor) loop(ctx context.Context, ids []int64) (err error) {
	for i := range ids {
		if ids[i], err = cursor.Next(ctx); err != nil {
			return err
		}
	}
	return nil
}
