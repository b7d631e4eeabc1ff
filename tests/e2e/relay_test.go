package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
)

// relay passes connections on to a node, and can drop them as a middlebox would.
type relay struct {
	net.Listener
	mu   sync.Mutex
	cuts []context.CancelFunc // one for each connection since the last drop
}

func newRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{Listener: listener}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.carry(t.Context(), conn, target)
		}
	}()
	return r
}

func (r *relay) carry(ctx context.Context, near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ctx, cut := context.WithCancel(ctx)
	r.mu.Lock()
	r.cuts = append(r.cuts, cut)
	r.mu.Unlock()
	for to, from := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			_, _ = io.Copy(to, from)
			cut()
		}()
	}
	<-ctx.Done()
}

func (r *relay) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cut := range r.cuts {
		cut()
	}
	r.cuts = nil
}

func (r *relay) holds(count int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.cuts) < count {
		return fmt.Errorf("%d of %d connections have come since the last drop", len(r.cuts), count)
	}
	return nil
}
