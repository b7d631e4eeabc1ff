package server

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/server/internal/access"
)

const (
	// forwardedHeader holds the Raft ID of the leader that a request is meant for.
	forwardedHeader = "Allot-Forwarded-To"
	// originHeader holds the address that a forwarded request came from.
	originHeader = "Allot-Forwarded-For"
	// leaderWait is how long a request waits out an election.
	leaderWait = 3 * time.Second
	// retryPause paces the tries on a leader that has not changed.
	retryPause = 20 * time.Millisecond
)

var (
	errNoLeader = rangealloc.ErrNotReady.Errorf("the cluster has no leader: a majority of its members is down or cut off; see allot status")
	errRemoved  = rangealloc.ErrNotReady.Errorf("the node was removed from its cluster; use a member's address")
)

// repeatable says whether a call may be made again when its outcome is unknown.
type repeatable bool

const (
	mayRepeat repeatable = true
	onlyOnce  repeatable = false
)

// service implements both Connect services for a node.
type service struct {
	*Node
	waiting atomic.Int64
}

// onLeader has a request handled by the leader: with handle if that is this node,
// or else by forwarding it, one hop at most. It rides out a change of leader.
func onLeader[Req, Res any](ctx context.Context, s *service, repeat repeatable, req *Req, handle func() (*Res, error)) (*Res, error) {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > int64(s.config.MaxWaiting) {
		return nil, errOverloaded
	}
	if meantFor := forwardedTo(ctx); meantFor != "" {
		if meantFor != string(s.id) {
			return nil, errNotLeader
		}
		return handle()
	}
	giveUp := patience(ctx)
	for {
		var reply *Res
		err := errNoLeader
		reign := s.group.reign()
		switch reign.leader {
		case s.id:
			reply, err = handle()
		case "":
			if err := s.checkSeated(); err != nil {
				return nil, err
			}
		default:
			reply, err = forward[Res](ctx, s, reign, repeat, req)
		}
		again := errors.Is(err, rangealloc.ErrNotReady) || repeat == mayRepeat && wire.Reason(err) == wire.ErrUnknownOutcome
		if err == nil || !again || time.Now().After(giveUp) || s.running.Err() != nil {
			return reply, err
		}
		select {
		case <-reign.over.Done():
		case <-time.After(retryPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func forward[Res, Req any](ctx context.Context, s *service, to *reign, repeat repeatable, req *Req) (*Res, error) {
	call, _ := connect.CallInfoForHandlerContext(ctx)
	if repeat == mayRepeat {
		// A leader that is frozen never answers, but it does get replaced.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(to.over, cancel)()
	}
	reply, err := callPeer[Res](ctx, s.peers, s.peers.locate(to.leader, to.address), call.Spec().Procedure, onBehalf(ctx, to.leader), req)
	switch {
	case err == nil:
		call.ResponseHeader().Set(wire.LeaderHeader, string(to.address))
	case errors.Is(err, syscall.ECONNREFUSED):
		err = rangealloc.ErrNotReady.Errorf("the leader at %s is down", to.address)
	case wire.Reason(err) == wire.ErrUnknownOutcome:
		err = fmt.Errorf("forwarding to the leader at %s: %w", to.address, err)
	}
	return reply, err
}

func onBehalf(ctx context.Context, leader raft.ServerID) forwarding {
	call, _ := connect.CallInfoForHandlerContext(ctx)
	caller, _ := access.CallerOf(ctx)
	return forwarding{leader: leader, caller: caller, origin: originOf(call)}
}

// originOf is where a call came from. Anyone can claim to forward, so the address
// that is certain stays in it.
func originOf(call connect.CallInfo) string {
	if claimed := call.RequestHeader().Get(originHeader); claimed != "" {
		return fmt.Sprintf("%.128s via %s", claimed, call.Peer().Addr)
	}
	return call.Peer().Addr
}

func forwardedTo(ctx context.Context) string {
	call, _ := connect.CallInfoForHandlerContext(ctx)
	return call.RequestHeader().Get(forwardedHeader)
}

// patience is when to stop waiting for a leader: early enough for the caller to
// hear why, and not just time out.
func patience(ctx context.Context) time.Time {
	wait := leaderWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)*3/4)
	}
	return time.Now().Add(wait)
}

// checkSeated refuses on a node for which no leader is going to appear.
func (n *Node) checkSeated() error {
	if n.disk.ClusterID() == "" {
		return wire.ErrUninitialised
	}
	if _, seated := n.group.seat(n.id); !seated && len(n.group.seats()) > 0 {
		return errRemoved
	}
	return nil
}
