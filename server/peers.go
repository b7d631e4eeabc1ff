package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/internal/pki"
	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/disk"
)

// describeTimeout lets a status report, frozen members and all, arrive within a
// caller's first attempt.
const describeTimeout = 700 * time.Millisecond

// maxPeerConns keeps a burst of requests that finds no connection open from starting
// a TLS handshake each. A connection carries 250 at once.
const maxPeerConns = 32

// peers is how a node calls other nodes.
type peers struct {
	addressBook
	keyring *pki.Keyring // nil without TLS
	scheme  string
	dialer  *net.Dialer
	client  *http.Client
}

func newPeers(config Config, keyring *pki.Keyring) *peers {
	p := &peers{addressBook: addressBook{overrides: config.Peers}, keyring: keyring, dialer: &net.Dialer{Timeout: config.PeerTimeout}}
	// HTTP/2, so that thousands of forwarded requests are not thousands of
	// connections. The pings find one that died in silence.
	protocols := new(http.Protocols)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return p.connect(ctx, address, "h2") }
	if p.scheme = "http://"; keyring != nil {
		p.scheme = "https://"
	}
	p.client = &http.Client{Transport: &http.Transport{
		DialContext:        dial,
		DialTLSContext:     dial,
		Protocols:          protocols,
		HTTP2:              &http.HTTP2Config{SendPingTimeout: config.PeerTimeout, PingTimeout: config.PeerTimeout},
		MaxConnsPerHost:    maxPeerConns,
		IdleConnTimeout:    time.Minute,
		DisableCompression: true,
	}}
	return p
}

func (p *peers) close() { p.client.CloseIdleConnections() }

// dial opens a connection for Raft. A DNS name is resolved anew each time.
func (p *peers) dial(ctx context.Context, id raft.ServerID, recorded raft.ServerAddress) (net.Conn, error) {
	return p.connect(ctx, p.locate(id, recorded), "http/1.1")
}

func (p *peers) connect(ctx context.Context, address, protocol string) (net.Conn, error) {
	if p.keyring != nil {
		return p.keyring.Dial(ctx, p.dialer, address, protocol)
	}
	return p.dialer.DialContext(ctx, "tcp", address)
}

// forwarding is what a call to a peer carries when it is made for someone else.
type forwarding struct {
	// leader, if set, is the node that must answer the call itself.
	leader raft.ServerID
	caller access.Caller
	origin string
}

// callPeer makes one call to the node at address.
func callPeer[Res, Req any](ctx context.Context, p *peers, address, procedure string, via forwarding, message *Req) (*Res, error) {
	req := connect.NewRequest(message)
	if via.leader != "" {
		req.Header().Set(forwardedHeader, string(via.leader))
	}
	if via.origin != "" {
		req.Header().Set(originHeader, via.origin)
		via.caller.Forward(req.Header())
	}
	client := connect.NewClient[Req, Res](p.client, p.scheme+address+procedure, connect.WithAcceptCompression("gzip", nil, nil))
	resp, err := client.CallUnary(ctx, req)
	if err != nil {
		return nil, wire.FromConnect(err)
	}
	return resp.Msg, nil
}

// describe asks whichever node is at address about itself.
func (p *peers) describe(ctx context.Context, address string) (*pb.DescribeNodeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	return callPeer[pb.DescribeNodeResponse](ctx, p, address, pb.AdminServiceDescribeNodeProcedure, forwarding{}, &pb.DescribeNodeRequest{})
}

// member is a seat, and what its holder said when asked.
type member struct {
	raft.Server
	// node is nil unless the member itself answered, and then err says why.
	node *pb.DescribeNodeResponse
	err  error
	// stranger is the other node that answered at the member's address, if one did.
	stranger *pb.DescribeNodeResponse
}

func (m member) name() string { return disk.NameOf(m.ID) }

func (m member) votes() bool { return m.Suffrage == raft.Voter }

// follows tells whether m is up and in touch with that leader, or is that leader.
func (m member) follows(leader raft.ServerID) bool {
	return m.node != nil && leader != "" && m.node.GetLeaderId() == string(leader)
}

// ask finds out how the holder of a seat is.
func (n *Node) ask(ctx context.Context, seat raft.Server) member {
	if seat.ID == n.id {
		return member{Server: seat, node: n.describe()}
	}
	node, err := n.peers.describe(ctx, n.peers.locate(seat.ID, seat.Address))
	switch {
	case err != nil:
		return member{Server: seat, err: err}
	case node.GetId() != string(seat.ID):
		return member{Server: seat, stranger: node, err: fmt.Errorf("node %s answers at its address", node.GetId())}
	case node.GetClusterId() != "" && node.GetClusterId() != n.disk.ClusterID():
		return member{Server: seat, stranger: node, err: fmt.Errorf("it now belongs to cluster %s", node.GetClusterId())}
	}
	return member{Server: seat, node: node}
}

// survey asks all the members at once.
func (n *Node) survey(ctx context.Context) []member { return n.askAll(ctx, n.group.seats()) }

func (n *Node) askAll(ctx context.Context, seats []raft.Server) []member {
	members := make([]member, len(seats))
	var asking sync.WaitGroup
	for i, seat := range seats {
		asking.Go(func() { members[i] = n.ask(ctx, seat) })
	}
	asking.Wait()
	return members
}
