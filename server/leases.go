package server

import (
	"cmp"
	"context"
	"time"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const (
	maxLeaseIDBytes = 128
	// maxSkew bounds how far a leader with a wrong clock can push windows, even
	// with a caller that does not mind.
	maxSkew = time.Minute
)

func (s *service) Release(ctx context.Context, req *pb.ReleaseRequest) (*pb.ReleaseResponse, error) {
	if err := checkRelease(req, "firstUnused", req.FirstUnused); err != nil {
		return nil, err
	}
	command := &fsm.Release{ClusterID: req.GetClusterId(), Sequence: req.GetSequence(), LeaseID: req.GetLeaseId(), FirstUnused: req.GetFirstUnused()}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.ReleaseResponse, error) {
		result, err := s.group.propose(ctx, command)
		return &pb.ReleaseResponse{Released: result.Released, ClusterId: s.disk.ClusterID()}, err
	})
}

func (s *service) ReleaseWorkers(ctx context.Context, req *pb.ReleaseWorkersRequest) (*pb.ReleaseWorkersResponse, error) {
	if err := checkRelease(req, "lastTick", req.LastTick); err != nil {
		return nil, err
	}
	command := &fsm.ReleaseWorkers{ClusterID: req.GetClusterId(), Sequence: req.GetSequence(), LeaseID: req.GetLeaseId(), LastTick: req.GetLastTick()}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.ReleaseWorkersResponse, error) {
		result, err := s.group.propose(ctx, command)
		return &pb.ReleaseWorkersResponse{Released: result.Released, ClusterId: s.disk.ClusterID()}, err
	})
}

type releaseRequest interface {
	GetClusterId() string
	GetSequence() string
	GetLeaseId() string
}

// checkRelease insists on the field that says how much was used. Read as zero, its
// absence could give back IDs that are in use.
func checkRelease(req releaseRequest, field string, used *int64) error {
	switch id := req.GetLeaseId(); {
	case id == "" || len(id) > maxLeaseIDBytes:
		return rangealloc.ErrInvalid.Errorf("leaseId is required: the one that came with the grant")
	case used == nil:
		return rangealloc.ErrInvalid.Errorf("%s is required", field)
	}
	return checkTarget(req.GetClusterId(), req.GetSequence())
}

func (s *service) LeaseWorkers(ctx context.Context, req *pb.LeaseWorkersRequest) (*pb.LeaseWorkersResponse, error) {
	if err := checkTarget(req.GetClusterId(), req.GetSequence()); err != nil {
		return nil, err
	}
	skewMillis := cmp.Or(req.GetMaxSkewMs(), rangealloc.DefaultSkew.Milliseconds())
	switch {
	case req.NowMs == nil:
		return nil, rangealloc.ErrInvalid.Errorf("nowMs is required: the caller's time, in Unix milliseconds")
	case skewMillis < 0 || skewMillis > maxSkew.Milliseconds():
		return nil, rangealloc.ErrInvalid.Errorf("the skew limit is from 1ms to %s, not %dms", maxSkew, skewMillis)
	case len(req.GetRenew()) > maxLeaseIDBytes:
		return nil, rangealloc.ErrInvalid.Errorf("renew is no lease ID")
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.LeaseWorkersResponse, error) {
		arrived := time.Now()
		now := arrived.UnixMilli()
		// A request that is held back is tried again and again. That must neither fill
		// the log, nor age the caller's time until it looks wrong.
		if sequence, err := s.fsm.State().Sequence(req.GetSequence()); err == nil {
			if err := sequence.CheckHeldBack(time.UnixMilli(now)); err != nil {
				return nil, err
			}
		}
		if req.GetNowMs() < now-skewMillis || req.GetNowMs() > now+skewMillis {
			return nil, rangealloc.ErrClock.Errorf("the caller's clock says %s and the leader's %s, which is more than %dms apart; set the wrong one",
				formatMillis(req.GetNowMs()), formatMillis(now), skewMillis)
		}
		result, err := s.group.propose(ctx, &fsm.LeaseWorkers{
			ClusterID: req.GetClusterId(), Sequence: req.GetSequence(), Count: int(cmp.Or(req.GetCount(), 1)), Renew: req.GetRenew(), NowMillis: now,
		})
		if err != nil {
			return nil, err
		}
		s.metrics.granted(0, arrived)
		return &pb.LeaseWorkersResponse{
			Window: wire.FromWindow(result.Window), Layout: wire.FromLayout(&result.Sequence.Pool.Layout), ClusterId: s.disk.ClusterID(),
		}, nil
	})
}

func formatMillis(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
