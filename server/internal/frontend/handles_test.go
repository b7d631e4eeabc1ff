package frontend_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/server/internal/frontend"
	"github.com/allot-ids/allot/server/servertest"
)

func newClient(t *testing.T, endpoints []string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(endpoints, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

func TestOnlySequencesInUseKeepAHandle(t *testing.T) {
	c := newClient(t, servertest.Start(t, "busy").Endpoints())
	if err := c.CreateSequence(t.Context(), "idle", client.Settings{Kind: client.Dense}); err != nil {
		t.Fatal(err)
	}
	handles := frontend.NewHandles(c)
	wantNext := func(name string, want int64) {
		t.Helper()
		if id, err := handles.Next(t.Context(), name); id != want || err != nil {
			t.Fatalf("%s gave %d, %v; want %d", name, id, err, want)
		}
	}
	wantLen := func(want int) {
		t.Helper()
		if got := handles.Len(); got != want {
			t.Fatalf("%d handles, want %d", got, want)
		}
	}

	var callers sync.WaitGroup
	for i := range 200 {
		callers.Go(func() {
			if _, err := handles.Next(t.Context(), fmt.Sprint("unknown", i/2)); !errors.Is(err, client.ErrNotFound) {
				t.Errorf("an unknown name gave %v", err)
			}
		})
	}
	callers.Wait()
	wantLen(0)

	wantNext("idle", 1)
	for i := range int64(frontend.IdleSweeps + 1) {
		wantNext("busy", i+1)
		wantLen(2)
		handles.Sweep(t.Context())
	}
	wantLen(1)
	wantNext("idle", 2) // the rest was given back
	wantNext("busy", frontend.IdleSweeps+2)
}

func TestLookUpsAreBoundedWhileTheClusterIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refuse := func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
		handles := frontend.NewHandles(newClient(t, []string{"127.0.0.1:1"}, client.WithDialer(refuse)))
		ctx, cancel := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		for i := range frontend.MaxOpening + 10 { // the last ten join others
			callers.Go(func() {
				if _, err := handles.Next(ctx, fmt.Sprint("name", i%frontend.MaxOpening)); !errors.Is(err, client.ErrUnavailable) {
					t.Errorf("a look-up ended with %v", err)
				}
			})
		}
		synctest.Wait()
		if _, err := handles.Next(ctx, "another"); !errors.Is(err, wire.ErrOverloaded) {
			t.Errorf("one look-up too many gave %v", err)
		}
		cancel()
		callers.Wait()
		if _, err := handles.Next(ctx, "another"); !errors.Is(err, client.ErrUnavailable) || handles.Len() != 0 {
			t.Errorf("afterwards: %v, and %d handles", err, handles.Len())
		}
	})
}
