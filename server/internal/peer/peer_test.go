package peer

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type identity struct {
	id      raft.ServerID
	mu      sync.Mutex
	cluster string
}

func (i *identity) NodeID() raft.ServerID { return i.id }

func (i *identity) ClusterID() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.cluster
}

func (i *identity) Join(cluster string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.cluster != "" && i.cluster != cluster {
		return fmt.Errorf("the node belongs to cluster %s", i.cluster)
	}
	i.cluster = cluster
	return nil
}

// end is a transport on a loopback port. In Raft's place, it agrees to every call.
type end struct {
	*Transport
	id     raft.ServerID
	cutOff context.CancelFunc
	calls  atomic.Int64 // those that came through Consumer
}

func newEnd(t *testing.T, id raft.ServerID, cluster string, changes ...func(*Options)) *end {
	server := httptest.NewUnstartedServer(nil)
	options := Options{
		Identity: &identity{id: id, cluster: cluster},
		Address:  raft.ServerAddress(server.Listener.Addr().String()),
		Dial:     dial,
		Leading:  func(raft.ServerID, raft.ServerAddress, uint64) bool { return false },
		Timeout:  time.Minute,
		Logger:   hclog.NewNullLogger(),
	}
	for _, change := range changes {
		change(&options)
	}
	ctx, cancel := context.WithCancel(t.Context())
	e := &end{Transport: New(ctx, options), id: id, cutOff: cancel}
	server.Config.Handler = e.Transport
	server.Start()
	t.Cleanup(func() {
		_ = e.Close()
		server.Close()
	})
	go e.agree(t.Context())
	return e
}

func (e *end) agree(ctx context.Context) {
	for {
		select {
		case rpc := <-e.Consumer():
			e.calls.Add(1)
			rpc.Respond(struct{ Success, Granted bool }{true, true}, nil)
		case <-ctx.Done():
			return
		}
	}
}

func dial(ctx context.Context, _ raft.ServerID, address raft.ServerAddress) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", string(address))
}

// heartbeat has the shape that Raft's transport would send down its fast path.
func (e *end) heartbeat(id raft.ServerID, address raft.ServerAddress) error {
	req := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{Addr: []byte(e.Address)}, Term: 7}
	return e.AppendEntries(id, address, req, new(raft.AppendEntriesResponse))
}

func (e *end) wantCalls(t *testing.T, want int64) {
	t.Helper()
	if got := e.calls.Load(); got != want {
		t.Errorf("%d calls reached Raft on %s, want %d", got, e.id, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
