package client_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/allot-ids/allot/client"
)

func n(value int64) *int64 { return &value }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t testing.TB, timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

func patiently(t testing.TB) context.Context { return within(t, time.Minute) }

func connect(t testing.TB, endpoints []string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(endpoints, options...)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close(context.Background())) })
	return c
}

func open(t testing.TB, c *client.Client, name string, options ...client.SequenceOption) *client.Sequence {
	t.Helper()
	s, err := c.Sequence(patiently(t), name, options...)
	must(t, err)
	return s
}

type source interface {
	Next(context.Context) (int64, error)
}

// filler takes IDs through Fill, len(buffer) at a time.
type filler struct {
	sequence     *client.Sequence
	buffer, left []int64
}

func (f *filler) Next(ctx context.Context) (int64, error) {
	if len(f.left) == 0 {
		if err := f.sequence.Fill(ctx, f.buffer); err != nil {
			return 0, err
		}
		f.left = f.buffer
	}
	id := f.left[0]
	f.left = f.left[1:]
	return id, nil
}

// sourceFor gives goroutine i of a test its turn among the three ways to take IDs.
func sourceFor(s *client.Sequence, i int) source {
	return []source{s, s.Cursor(), &filler{sequence: s, buffer: make([]int64, 7)}}[i%3]
}

// drain takes IDs until it has limit of them, or an error.
func drain(ctx context.Context, from source, limit int) (ids []int64, err error) {
	for range limit {
		id, err := from.Next(ctx)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// together runs goroutines that each take rising IDs, and returns all, sorted. It
// fails the test on a duplicate, or if one ends with an error other than want.
func together(t *testing.T, goroutines int, want error, take func(i int) ([]int64, error)) []int64 {
	t.Helper()
	taken := make([][]int64, goroutines)
	var running sync.WaitGroup
	for i := range taken {
		running.Go(func() {
			var err error
			if taken[i], err = take(i); !errors.Is(err, want) || !slices.IsSorted(taken[i]) {
				t.Errorf("goroutine %d ended with %v, want %v; its IDs rise: %t", i, err, want, slices.IsSorted(taken[i]))
			}
		})
	}
	running.Wait()
	all := slices.Concat(taken...)
	slices.Sort(all)
	for i := 1; i < len(all); i++ {
		if all[i] == all[i-1] {
			t.Fatalf("ID %d was issued twice", all[i])
		}
	}
	return all
}

// wantIDs takes first, first+1, and so on up to last.
func wantIDs(t *testing.T, from source, first, last int64) {
	t.Helper()
	ctx := patiently(t)
	for want := first; want <= last; want++ {
		if got, err := from.Next(ctx); err != nil || got != want {
			t.Fatalf("got ID %d, %v; want %d", got, err, want)
		}
	}
}

// wantOnly checks that err matches want, and none of the SDK's other errors.
func wantOnly(t *testing.T, err, want error) {
	t.Helper()
	for _, known := range []error{
		client.ErrNotFound, client.ErrExhausted, client.ErrInvalid, client.ErrUnavailable, client.ErrClosed, client.ErrWrongCluster, client.ErrRewound,
		client.ErrClock, client.ErrNoWorker,
	} {
		if errors.Is(err, known) != errors.Is(want, known) {
			t.Errorf("got error %v, want one that matches only %q", err, want)
		}
	}
}

func wantNextToFail(t *testing.T, from source, want error) {
	t.Helper()
	_, err := from.Next(patiently(t))
	wantOnly(t, err, want)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := patiently(t); !holds(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
