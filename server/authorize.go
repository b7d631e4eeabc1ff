package server

import (
	"context"
	"net"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
)

// authorize is the second half of a call's check, once its message is known. The
// first, on the route, is in routes.
func authorize(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		caller, _ := access.CallerOf(ctx)
		var err error
		switch message := req.Any().(type) {
		case releaseRequest: // lease IDs can be guessed, and giving back another's repeats its IDs
			err = caller.RequireOwnSequence(message.GetSequence())
		case interface{ GetSequence() string }: // a grant
			err = caller.RequireSequence(message.GetSequence())
		case *pb.GetSequenceRequest:
			err = caller.RequireSequence(message.GetName())
		case *pb.CreateSequenceRequest, *pb.UpdateSequenceRequest, *pb.AdvanceSequenceRequest, *pb.DeleteSequenceRequest:
			err = caller.RequireOwnSequence(message.(interface{ GetName() string }).GetName())
		case *pb.ListResetsRequest: // its reply is filtered
		case *pb.CheckTokensRequest:
			err = caller.RequireToken()
		default:
			err = caller.RequireAdmin()
		}
		if err != nil {
			return nil, err
		}
		return next(ctx, req)
	}
}

// requirePeer guards Raft. Without TLS there is nothing to tell a peer by.
func (n *Node) requirePeer(caller access.Caller) error {
	if n.keyring == nil || caller.Peer {
		return nil
	}
	if err := caller.RequireToken(); err != nil {
		return wire.ErrUnauthenticated.Errorf("only a node certificate opens a Raft connection")
	}
	return wire.ErrDenied.Errorf("only a node certificate opens a Raft connection")
}

func (n *Node) checkNotFromPage(r *http.Request) error {
	return access.CheckNotFromPage(r, n.keyring != nil)
}

// checkHost applies to a node that only its loopback address protects.
func (n *Node) checkHost(r *http.Request) error {
	if n.keyring != nil || n.config.Insecure {
		return nil
	}
	host, _, _ := net.SplitHostPort(n.config.Advertise)
	return access.CheckLocalHost(r, strings.ToLower(host))
}

// checkTokensExist spares an operator the wait for a token to become valid on a node
// that has none.
func (n *Node) checkTokensExist(r *http.Request) error {
	if n.keyring != nil && n.disk.ClusterID() == "" && (r.TLS == nil || len(r.TLS.VerifiedChains) == 0) {
		return wire.ErrUnauthenticated.Errorf("the node is not initialised, so it knows no tokens; use the admin certificate")
	}
	return nil
}

// audit logs a change, and who made it.
func (n *Node) audit(ctx context.Context, what string, details ...any) {
	if caller, known := access.CallerOf(ctx); known {
		details = append(details, "by", caller.Name)
	}
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok {
		details = append(details, "from", originOf(call))
	}
	n.log.Info(what, details...)
}
