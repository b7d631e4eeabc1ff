package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
)

const maxClusterIDBytes = 64

func (s *service) Allocate(ctx context.Context, req *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	request := fsm.Request{
		ClusterID: req.GetClusterId(),
		Sequence:  req.GetSequence(),
		Request:   rangealloc.Request{Count: req.GetCount(), AllowFewer: req.GetAllowFewer(), After: req.After},
	}
	if err := errors.Join(checkTarget(request.ClusterID, request.Sequence), request.Check()); err != nil {
		return nil, err
	}
	// A repeat takes a new range. That leaves a gap, and never a duplicate.
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.AllocateResponse, error) {
		request, err := s.charge(ctx, request)
		if err != nil {
			return nil, err
		}
		arrived := time.Now()
		grant := s.batcher.grant(ctx, request)
		if errors.Is(grant.Err, rangealloc.ErrRewound) {
			s.metrics.rewinds.Inc()
			s.log.Error("refused a caller that is ahead of the cluster", "sequence", request.Sequence, "after", req.GetAfter())
		}
		if grant.Err != nil {
			return nil, grant.Err
		}
		s.metrics.granted(grant.Range.Len(), arrived)
		reply := &pb.AllocateResponse{Range: wire.FromRange(grant.Range), ClusterId: s.disk.ClusterID()}
		if grant.LeaseID != "" {
			reply.LeaseId = &grant.LeaseID
		}
		return reply, nil
	})
}

// charge holds a request to its token's rate. It runs on the leader, so the limit is
// one for the whole cluster.
func (n *Node) charge(ctx context.Context, request fsm.Request) (_ fsm.Request, err error) {
	caller, _ := access.CallerOf(ctx)
	if caller.Token.Rate == 0 {
		return request, nil
	}
	if err := n.group.catchUp(ctx); err != nil {
		return request, err
	}
	state := n.fsm.State()
	sequence, err := state.Sequence(request.Sequence)
	if err = cmp.Or(state.Admit(request.ClusterID), err); err != nil {
		return request, err
	}
	if request.Count <= sequence.MaxRangeSize || request.AllowFewer { // or else the rules refuse it
		count := min(cmp.Or(request.Count, sequence.RangeSize), sequence.MaxRangeSize)
		request.Count, err = n.guard.Charge(caller.Token, count, request.AllowFewer)
	}
	return request, err
}

// checkTarget keeps names that nothing can have out of the log.
func checkTarget(clusterID, sequence string) error {
	if len(clusterID) > maxClusterIDBytes {
		return rangealloc.ErrInvalid.Errorf("a cluster ID has at most %d characters, not %d", maxClusterIDBytes, len(clusterID))
	}
	return rangealloc.CheckName(sequence)
}
