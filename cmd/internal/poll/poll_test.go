package poll

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestSyncWaitsForARefreshThatBeginsLaterAndSharesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes, second := make(chan error), errors.New("the second refresh")
		p := New(func(ctx context.Context) error {
			select {
			case err := <-outcomes:
				return err
			case <-ctx.Done():
				return nil
			}
		})
		go p.Run(t.Context(), time.Hour, slog.New(slog.DiscardHandler))
		synctest.Wait()
		synced := make(chan error, 5)
		for range cap(synced) {
			go func() { synced <- p.Sync(t.Context()) }()
		}
		synctest.Wait()
		began := time.Now()

		outcomes <- nil
		outcomes <- second

		for range cap(synced) {
			if err := <-synced; !errors.Is(err, second) {
				t.Errorf("got %v, want the outcome of %v", err, second)
			}
		}
		if waited := time.Since(began); waited > 0 {
			t.Errorf("Sync waited %v for the interval", waited)
		}
	})
}

func TestRunRefreshesEachIntervalAndLogsTheFirstFailureOfASeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		outcomes := []error{nil, down, down, nil, down, down}
		var refreshes atomic.Int64
		var log bytes.Buffer
		ctx, cancel := context.WithTimeout(t.Context(), 5500*time.Millisecond)
		defer cancel()

		New(func(context.Context) error { return outcomes[refreshes.Add(1)-1] }).Run(ctx, time.Second, slog.New(slog.NewTextHandler(&log, nil)))

		if refreshes.Load() != 6 || strings.Count(log.String(), "error=down") != 2 {
			t.Errorf("want 6 refreshes and 2 warnings; got %d and\n%s", refreshes.Load(), &log)
		}
	})
}

func TestSyncEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New(nil).Sync(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
