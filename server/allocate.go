package server

import (
	"context"
	"errors"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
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
		grant := s.batcher.grant(ctx, request)
		if errors.Is(grant.Err, rangealloc.ErrRewound) {
			s.log.Error("refused a caller that is ahead of the cluster", "sequence", request.Sequence, "after", req.GetAfter())
		}
		if grant.Err != nil {
			return nil, grant.Err
		}
		reply := &pb.AllocateResponse{Range: wire.FromRange(grant.Range), ClusterId: s.disk.ClusterID()}
		if grant.LeaseID != "" {
			reply.LeaseId = &grant.LeaseID
		}
		return reply, nil
	})
}

// checkTarget keeps names that nothing can have out of the log.
func checkTarget(clusterID, sequence string) error {
	if len(clusterID) > maxClusterIDBytes {
		return rangealloc.ErrInvalid.Errorf("a cluster ID has at most %d characters, not %d", maxClusterIDBytes, len(clusterID))
	}
	return rangealloc.CheckName(sequence)
}
