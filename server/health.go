package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"github.com/hashicorp/raft"

	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/listen"
)

// catchUpWait covers the moment by which a healthy follower trails its leader.
const catchUpWait = 250 * time.Millisecond

// ready returns why the node is not ready, or nil. A follower that returns looks
// healthy long before it has the log, so it is held to the leader's commit index.
func (n *Node) ready(ctx context.Context) error {
	if n.draining.Load() {
		return errStopping
	}
	if err := n.checkSeated(); err != nil {
		return err
	}
	reign := n.group.reign()
	if reign.leader == "" {
		return errNoLeader
	}
	leader := n.ask(ctx, raft.Server{ID: reign.leader, Address: reign.address})
	if !leader.follows(leader.ID) {
		return errors.Join(errors.New("the leader does not confirm its office"), leader.err)
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	committed := leader.node.GetCommitIndex()
	if await(ctx, 5*time.Millisecond, func() bool { return n.group.raft().AppliedIndex() >= committed && n.fsm.Admit("") == nil }) != nil {
		return errors.Join(fmt.Errorf("catching up: at log entry %d of %d", n.group.raft().AppliedIndex(), committed), n.fsm.Admit(""))
	}
	return nil
}

func (n *Node) serveReady(w http.ResponseWriter, r *http.Request) {
	if err := n.ready(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	listen.OK(w, r)
}

// Check implements gRPC's health protocol.
func (s *service) Check(ctx context.Context, req *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	if req.Service != "" && req.Service != pb.AllocatorServiceName && req.Service != pb.AdminServiceName {
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("unknown service %q", req.Service))
	}
	status := grpchealth.StatusServing
	if s.ready(ctx) != nil {
		status = grpchealth.StatusNotServing
	}
	return &grpchealth.CheckResponse{Status: status}, nil
}
