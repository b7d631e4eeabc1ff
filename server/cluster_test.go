package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// never stands in for the timeouts, so that on a busy machine too a leader changes
// only when a test says so.
const never = 10 * time.Minute

// testNode is a node, and clients that reach it over its socket.
type testNode struct {
	*Node
	t         *testing.T
	settings  Config
	web       *http.Client
	admin     pb.AdminServiceClient
	allocator pb.AllocatorServiceClient

	socket  *os.File     // stays bound while the node is stopped
	standIn net.Listener // hangs up on callers meanwhile
	mute    sync.RWMutex // while it is locked, the node sends no answers
}

func startNode(t *testing.T, name string, changes ...func(*Config)) *testNode {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	n := &testNode{t: t, web: &http.Client{Transport: new(http.Transport), Timeout: time.Minute}}
	n.socket, err = listener.(*net.TCPListener).File()
	must(t, err)
	n.settings = Config{Name: name, DataDir: t.TempDir(), HeartbeatTimeout: never, PeerTimeout: never, DiskTimeout: never}
	for _, change := range changes {
		change(&n.settings)
	}
	n.boot()
	n.admin, n.allocator = pb.NewAdminServiceClient(n.web, n.url("")), pb.NewAllocatorServiceClient(n.web, n.url(""))
	t.Cleanup(func() {
		n.crash()
		must(t, errors.Join(n.standIn.Close(), n.socket.Close()))
	})
	return n
}

func (n *testNode) listen() net.Listener {
	if n.standIn != nil {
		_ = n.standIn.Close()
	}
	listener, err := net.FileListener(n.socket)
	must(n.t, err)
	return listener
}

func (n *testNode) boot() {
	n.t.Helper()
	n.settings.Listener = mutedListener{n.listen(), &n.mute}
	node, err := Start(n.settings)
	must(n.t, err)
	n.Node = node
}

func (n *testNode) crash() {
	n.t.Helper()
	now, cancel := context.WithCancel(context.Background())
	cancel()
	must(n.t, n.Shutdown(now))
	n.web.CloseIdleConnections()
	standIn := n.listen()
	n.standIn = standIn
	go func() {
		for conn, err := standIn.Accept(); err == nil; conn, err = standIn.Accept() {
			_ = conn.Close()
		}
	}()
}

type mutedListener struct {
	net.Listener
	mute *sync.RWMutex
}

func (l mutedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return mutedConn{conn, l.mute}, err
}

type mutedConn struct {
	net.Conn
	mute *sync.RWMutex
}

func (c mutedConn) Write(data []byte) (int, error) {
	c.mute.RLock()
	defer c.mute.RUnlock()
	return c.Conn.Write(data)
}

// holdCommits keeps the followers' acknowledgements from their leader.
func holdCommits(t *testing.T, followers []*testNode) (release func()) {
	for _, n := range followers {
		n.mute.Lock()
	}
	release = sync.OnceFunc(func() {
		for _, n := range followers {
			n.mute.Unlock()
		}
	})
	t.Cleanup(release)
	return release
}

func startNodes(t *testing.T, count int, changes ...func(*Config)) (nodes []*testNode, addresses []string) {
	t.Helper()
	for i := range count {
		n := startNode(t, fmt.Sprint("n", i+1), changes...)
		nodes, addresses = append(nodes, n), append(addresses, n.Address())
	}
	return nodes, addresses
}

// startCluster returns an initialised cluster that has the sequence "orders".
func startCluster(t *testing.T, size int, changes ...func(*Config)) (leader *testNode, followers []*testNode) {
	t.Helper()
	nodes, addresses := startNodes(t, size, changes...)
	_, err := nodes[0].initialise(addresses)
	must(t, err)
	i := slices.IndexFunc(nodes, func(n *testNode) bool { return n.group.leads() })
	leader = nodes[i]
	leader.create("orders", nil)
	followers = slices.Delete(nodes, i, i+1)
	awaitReplicas(leader, followers...)
	return leader, followers
}

func (n *testNode) initialise(addresses []string) (*pb.InitResponse, error) {
	return n.initialiseFrom(nil, addresses)
}

// initialiseFrom repeats Init for as long as the node says that nothing was done.
func (n *testNode) initialiseFrom(backup *pb.Restore, addresses []string) (reply *pb.InitResponse, err error) {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Minute)
	defer cancel()
	_ = await(ctx, retryPause, func() bool {
		reply, err = n.admin.Init(ctx, &pb.InitRequest{Addresses: addresses, Restore: backup})
		return !wire.NothingDone(wire.FromConnect(err))
	})
	return reply, err
}

func (n *testNode) create(name string, settings *pb.Settings) {
	n.t.Helper()
	_, err := n.allocator.CreateSequence(n.t.Context(), &pb.CreateSequenceRequest{Name: name, Settings: settings})
	must(n.t, err)
}

// take asks for one ID of "orders".
func (n *testNode) take(ctx context.Context) (int64, error) {
	grant, err := n.allocator.Allocate(ctx, &pb.AllocateRequest{Sequence: "orders", Count: 1})
	return grant.GetRange().GetFirst(), err
}

func (n *testNode) wantNext(want int64) {
	n.t.Helper()
	if id, err := n.take(n.t.Context()); id != want || err != nil {
		n.t.Fatalf("%s granted %d with error %v, want %d", n.config.Name, id, err, want)
	}
}

func (n *testNode) report() *pb.GetStatusResponse {
	n.t.Helper()
	report, err := n.admin.GetStatus(n.t.Context(), &pb.GetStatusRequest{})
	must(n.t, err)
	return report
}

func (n *testNode) lastIndex() uint64 { return n.group.raft().LastIndex() }

func (n *testNode) socketAddress() string { return n.config.Listener.Addr().String() }

func (n *testNode) url(path string) string { return "http://" + n.socketAddress() + path }

type httpReply struct {
	status int
	header http.Header
	body   string
}

// send makes a plain HTTP request. The headers alternate between name and value.
func (n *testNode) send(method, path, body string, headers ...string) httpReply {
	n.t.Helper()
	req, err := http.NewRequestWithContext(n.t.Context(), method, n.url(path), strings.NewReader(body))
	must(n.t, err)
	req.Header.Set("Content-Type", "application/json")
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	resp, err := n.web.Do(req)
	must(n.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	must(n.t, err)
	return httpReply{resp.StatusCode, resp.Header, string(answer)}
}

func (n *testNode) postAllocate(body string, headers ...string) httpReply {
	n.t.Helper()
	return n.send(http.MethodPost, "/rangealloc.v1.AllocatorService/Allocate", body, headers...)
}

// awaitReplicas waits until the others follow the leader and hold its very state.
func awaitReplicas(leader *testNode, others ...*testNode) {
	t := leader.t
	t.Helper()
	digest := func(n *testNode) string {
		node, err := n.admin.DescribeNode(t.Context(), &pb.DescribeNodeRequest{Digest: true})
		must(t, err)
		return node.GetStateDigest()
	}
	for _, n := range others {
		eventually(t, n.config.Name+" has the leader's state", func() bool {
			return n.group.reign().leader == leader.id && n.lastIndex() == leader.lastIndex() && digest(n) == digest(leader)
		})
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if await(ctx, 2*time.Millisecond, done) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, want one that says %q", err, phrase)
	}
}

// wantRefusal takes an error from a client, or straight from the code.
func wantRefusal(t *testing.T, err error, reason rangealloc.Reason, phrase string) {
	t.Helper()
	wantError(t, err, phrase)
	if got := wire.Reason(wire.FromConnect(err)); err != nil && got != reason {
		t.Errorf("%v has the reason %q, want %q", err, got, reason)
	}
}
