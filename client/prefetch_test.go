package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/rangealloc"
)

func wantRequests(t *testing.T, f *fake, want int) {
	t.Helper()
	synctest.Wait()
	if got := len(f.seen()); got != want {
		t.Fatalf("%d ranges were requested, want %d", got, want)
	}
}

func TestPrefetchIsSentAtItsShareAndNotBeforeExactlyOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		size, at int64
		options  []client.SequenceOption
	}{
		"half":           {size: 100, at: 50},
		"half of an odd": {size: 7, at: 4},
		"half of one":    {size: 1, at: 1},
		"a quarter":      {size: 100, at: 25, options: []client.SequenceOption{client.WithPrefetchAt(0.25)}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
				s := open(t, c, "orders", append(tc.options, client.WithRangeSize(tc.size))...)
				wantRequests(t, f, 1)
				for id := int64(1); id <= 3*tc.size; id++ {
					wantIDs(t, s, id, id)
					wantRequests(t, f, int(1+(id+tc.size-tc.at)/tc.size))
				}
				if stalls := s.Stats().Stalls; stalls != 0 {
					t.Errorf("Next waited %d times", stalls)
				}
			})
		})
	}
}

func TestGoroutinesThatPassHalfTogetherSendOnePrefetch(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		s, ctx := open(t, c, "orders", client.WithRangeSize(1000)), patiently(t)
		together(t, 100, nil, func(int) ([]int64, error) { return drain(ctx, s, 10) })
		wantRequests(t, f, 2)
	})
}

func TestFillAndCursorPrefetchWhenTheyPassHalf(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		s := open(t, c, "orders", client.WithRangeSize(1000))
		must(t, s.Fill(t.Context(), make([]int64, 499)))
		wantRequests(t, f, 1)
		must(t, s.Fill(t.Context(), make([]int64, 500)))
		wantRequests(t, f, 2)
		must(t, s.Fill(t.Context(), make([]int64, 500)))
		wantRequests(t, f, 2)
		wantIDs(t, s.Cursor(), 1500, 1500)
		wantRequests(t, f, 3)
	})
}

func TestNextNeverWaitsWithIDsInHand(t *testing.T) {
	f := newFake(t, client.Settings{})
	s := open(t, connect(t, f.endpoints), "orders", client.WithRangeSize(100))
	arrived, release := f.hold()
	wantIDs(t, s, 1, 50)
	<-arrived
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	ids, err := drain(ended, s, 100)
	if len(ids) != 50 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d IDs and %v, want the 50 in hand and then the context's error", len(ids), err)
	}
	wantOnly(t, err, client.ErrUnavailable)
	release()
	if id, err := s.Next(patiently(t)); err != nil || id <= 100 {
		t.Errorf("after a caller gave up: %d, %v; want an ID of a new range", id, err)
	}
}

func TestOutageFailsCallersAtTheirOwnDeadlinesAndLeavesNoErrorStuck(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, _ *client.Client) {
		var log strings.Builder
		s := open(t, connect(t, f.endpoints, client.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), "orders", client.WithRangeSize(10))
		f.answer(nil, rangealloc.ErrNotReady.Errorf("no leader"))
		wantIDs(t, s, 1, 10)
		survivor := make(chan []int64)
		go func() {
			ids, _ := drain(patiently(t), s, 1)
			survivor <- ids
		}()

		began := time.Now()
		_, err := s.Next(within(t, 3*time.Second))
		wantOnly(t, err, client.ErrUnavailable)
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "no leader") || time.Since(began) != 3*time.Second {
			t.Errorf("got %v after %v, want the cause at the deadline", err, time.Since(began))
		}
		if s.Stats().LastError == nil {
			t.Error("Stats shows no error during the outage")
		}

		f.answer(nil, nil)
		if ids := <-survivor; len(ids) != 1 || ids[0] != 11 || s.Stats().LastError != nil {
			t.Errorf("the patient caller got %v, and Stats shows %v", ids, s.Stats().LastError)
		}
		synctest.Wait()
		if got := log.String(); strings.Count(got, "level=WARN") != 1 || strings.Count(got, "level=INFO") != 1 {
			t.Errorf("want the outage logged once, and its end once:\n%s", got)
		}
	})
}

func TestRefusalWaitsUntilTheIDsRunOutAndIsNotKept(t *testing.T) {
	for _, refusal := range []error{client.ErrNotFound, client.ErrExhausted, client.ErrRewound, client.ErrWrongCluster} {
		t.Run(refusal.Error(), func(t *testing.T) {
			simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
				s := open(t, c, "orders", client.WithRangeSize(10))
				f.answer(nil, refusal)
				wantIDs(t, s, 1, 5)
				time.Sleep(time.Hour)
				wantIDs(t, s, 6, 10)
				wantRequests(t, f, 2)
				for i := range 3 {
					wantNextToFail(t, sourceFor(s, i), refusal)
				}
				f.answer(nil, nil)
				wantIDs(t, s, 11, 30)
			})
		})
	}
}

// consume takes IDs at a steady rate for some simulated time, and returns how many
// the last request asked for.
func consume(t *testing.T, f *fake, s *client.Sequence, perSecond int, duration time.Duration) int64 {
	t.Helper()
	ids := make([]int64, perSecond/10)
	for range duration / (time.Second / 10) {
		time.Sleep(time.Second / 10)
		must(t, s.Fill(t.Context(), ids))
	}
	synctest.Wait()
	return f.last().GetCount()
}

func TestRangesGrowAndShrinkSoThatHalfLastsTheRunway(t *testing.T) {
	for runway, options := range map[int][]client.SequenceOption{10: nil, 3: {client.WithRunway(3 * time.Second)}} {
		t.Run(fmt.Sprint(runway, "s"), func(t *testing.T) {
			simulate(t, client.Settings{RangeSize: n(200)}, func(t *testing.T, f *fake, c *client.Client) {
				s := open(t, c, "orders", options...)
				if got := s.Stats().InHand; got != 200 {
					t.Errorf("the first range holds %d IDs, want the sequence's range size", got)
				}
				for _, rate := range []int{1000, 5000, 500} {
					if got, want := consume(t, f, s, rate, 10*time.Minute), int64(2*runway*rate); got < want*9/10 || got > want*11/10 {
						t.Errorf("at %d IDs a second, a range holds %d, want about %d", rate, got, want)
					}
				}
				if got := consume(t, f, s, 10, time.Hour); got > 200 {
					t.Errorf("when nearly idle, a range holds %d IDs, want the sequence's range size again", got)
				}
			})
		})
	}
}

func TestRangesStayWithinThePinAndTheSequencesMaximum(t *testing.T) {
	for _, tc := range []struct {
		options []client.SequenceOption
		grants  uint64 // for 10,000 IDs, the last prefetch included
	}{
		{nil, 22}, // the first holds 100
		{[]client.SequenceOption{client.WithRangeSize(250)}, 41},
		{[]client.SequenceOption{client.WithRangeSize(9999)}, 21},
	} {
		simulate(t, client.Settings{RangeSize: n(100), MaxRangeSize: n(500)}, func(t *testing.T, f *fake, c *client.Client) {
			s := open(t, c, "orders", tc.options...)
			consume(t, f, s, 1000, 10*time.Second)
			if got := s.Stats().Grants; got != tc.grants {
				t.Errorf("10,000 IDs took %d grants, want %d", got, tc.grants)
			}
		})
	}
}

func TestStatsFollowTheHandle(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, _ *fake, c *client.Client) {
		s := open(t, c, "orders", client.WithRangeSize(100))
		want := func(want client.Stats) {
			t.Helper()
			synctest.Wait()
			want.Sequence = "orders"
			if got := s.Stats(); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		want(client.Stats{InHand: 100, Grants: 1, Runway: 1<<63 - 1})
		wantIDs(t, s, 1, 50)
		time.Sleep(5 * time.Second)
		want(client.Stats{InHand: 150, Issued: 50, Grants: 2, Runway: 15 * time.Second})
		wantIDs(t, s, 51, 120)
		must(t, s.Close(t.Context()))
		wantNextToFail(t, s, client.ErrClosed)
		want(client.Stats{Issued: 120, Grants: 2})
	})
}
