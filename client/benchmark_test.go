package client_test

import (
	"sync/atomic"
	"testing"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/server/servertest"
)

// The loops on a ranged sequence are written out, because a call through a function
// value would cost as much as what is measured. One operation is one ID, or for
// Fill this many.
const fillSize = 1000

// live returns a handle with default options on a running cluster, so the timings
// include the prefetches, and any wait for one.
func live(b *testing.B) *client.Sequence {
	s := open(b, connect(b, servertest.Start(b, "orders").Endpoints()), "orders")
	// Ranges reach their working size before the clock starts.
	ids := make([]int64, 1<<16)
	for range 1 << 10 {
		must(b, s.Fill(b.Context(), ids))
	}
	return s
}

// padded keeps the baseline's counter on a cache line of its own, as a handle's is.
type padded struct {
	_ [128]byte
	atomic.Int64
	_ [128]byte
}

var counter padded

func BenchmarkSerial(b *testing.B) {
	s, ctx := live(b), b.Context()
	run(b, "AtomicAdd", func(b *testing.B) {
		for b.Loop() {
			counter.Add(1)
		}
	})
	run(b, "Next", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
	run(b, "Cursor", func(b *testing.B) {
		cursor := s.Cursor()
		for b.Loop() {
			if _, err := cursor.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
	run(b, "Fill1000", func(b *testing.B) {
		ids := make([]int64, fillSize)
		for b.Loop() {
			if err := s.Fill(ctx, ids); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkParallel(b *testing.B) {
	s, ctx := live(b), b.Context()
	parallel := func(name string, loop func(*testing.PB) error) {
		run(b, name, func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				if err := loop(pb); err != nil {
					b.Error(err)
				}
			})
		})
	}
	parallel("AtomicAdd", func(pb *testing.PB) error {
		for pb.Next() {
			counter.Add(1)
		}
		return nil
	})
	parallel("Next", func(pb *testing.PB) (err error) {
		for err == nil && pb.Next() {
			_, err = s.Next(ctx)
		}
		return err
	})
	parallel("Cursor", func(pb *testing.PB) (err error) {
		for cursor := s.Cursor(); err == nil && pb.Next(); {
			_, err = cursor.Next(ctx)
		}
		return err
	})
	parallel("Fill1000", func(pb *testing.PB) (err error) {
		for ids := make([]int64, fillSize); err == nil && pb.Next(); {
			err = s.Fill(ctx, ids)
		}
		return err
	})
}

// One Snowflake worker stops at 4,096 IDs a millisecond, which is 244 ns each. An
// ordered ID costs a commit, which callers share.
func BenchmarkKinds(b *testing.B) {
	c, ctx := connect(b, servertest.Start(b).Endpoints()), b.Context()
	for _, tc := range []struct {
		name                    string
		settings                client.Settings
		workers, callersPerCore int
	}{
		{"Dense", dense, 1, 0},
		{"Ordered", ordered, 1, 0},
		{"Ordered128CallersACore", ordered, 1, 128},
		{"Snowflake", snowflake, 1, 0},
		{"Snowflake8Workers", snowflake, 8, 0},
		{"Snowflake8WorkersAllCores", snowflake, 8, 1},
	} {
		must(b, c.CreateSequence(ctx, tc.name, tc.settings))
		s := open(b, c, tc.name, client.WithWorkers(tc.workers))
		take := func(more func() bool) (err error) {
			for err == nil && more() {
				_, err = s.Next(ctx)
			}
			return err
		}
		run(b, tc.name, func(b *testing.B) {
			if tc.callersPerCore == 0 {
				must(b, take(b.Loop))
				return
			}
			b.SetParallelism(tc.callersPerCore)
			b.RunParallel(func(pb *testing.PB) {
				if err := take(pb.Next); err != nil {
					b.Error(err)
				}
			})
		})
	}
}

func run(b *testing.B, name string, benchmark func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		benchmark(b)
	})
}
