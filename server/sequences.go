package server

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
)

const maxPageSize = 1000

func (s *service) CreateSequence(ctx context.Context, req *pb.CreateSequenceRequest) (*pb.CreateSequenceResponse, error) {
	command := &fsm.Create{ClusterID: req.GetClusterId(), Name: req.GetName(), Settings: wire.ToSettings(req.GetSettings())}
	if err := checkTarget(command.ClusterID, command.Name); err != nil {
		return nil, err
	}
	wanted, err := rangealloc.New(command.Name, command.Settings)
	if err != nil {
		return nil, err
	}
	if wanted.Pool != nil {
		if err := wanted.Pool.Layout.CheckCurrent(time.Now()); err != nil {
			return nil, rangealloc.ErrInvalid.Errorf("%s; choose another epoch, more bits of time, or a longer tick", err)
		}
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.CreateSequenceResponse, error) {
		result, err := s.group.propose(ctx, command)
		if err != nil {
			return nil, err
		}
		if result.Created {
			s.audit(ctx, "created a sequence", "sequence", command.Name, "kind", result.Sequence.Kind)
		}
		return &pb.CreateSequenceResponse{Sequence: wire.FromSequence(result.Sequence), Created: result.Created, ClusterId: s.disk.ClusterID()}, nil
	})
}

func (s *service) GetSequence(ctx context.Context, req *pb.GetSequenceRequest) (*pb.GetSequenceResponse, error) {
	if err := checkTarget(req.GetClusterId(), req.GetName()); err != nil {
		return nil, err
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.GetSequenceResponse, error) {
		state, err := s.readAs(ctx, req.GetClusterId())
		if err != nil {
			return nil, err
		}
		sequence, err := state.Sequence(req.GetName())
		if err != nil {
			return nil, err
		}
		return &pb.GetSequenceResponse{Sequence: wire.FromSequence(sequence), ClusterId: state.ClusterID(), Resets: state.Resets()}, nil
	})
}

// ListResets is asked often, so it writes no barrier. What one answer misses, the
// next has.
func (s *service) ListResets(ctx context.Context, req *pb.ListResetsRequest) (*pb.ListResetsResponse, error) {
	reply, err := onLeader(ctx, s, mayRepeat, req, func() (*pb.ListResetsResponse, error) {
		state := s.fsm.State()
		if err := state.Admit(req.GetClusterId()); err != nil {
			return nil, err
		}
		return &pb.ListResetsResponse{Sequences: maps.Collect(state.ResetSince(req.GetSince())), Resets: state.Resets(), ClusterId: state.ClusterID()}, nil
	})
	caller, _ := access.CallerOf(ctx)
	maps.DeleteFunc(reply.GetSequences(), func(name string, _ uint64) bool { return !caller.Sees(name) })
	return reply, err
}

func (s *service) ListSequences(ctx context.Context, req *pb.ListSequencesRequest) (*pb.ListSequencesResponse, error) {
	size := int(cmp.Or(req.GetPageSize(), maxPageSize))
	if size < 0 || size > maxPageSize {
		return nil, rangealloc.ErrInvalid.Errorf("a page holds 1 to %d sequences, not %d", maxPageSize, size)
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.ListSequencesResponse, error) {
		state, err := s.readAs(ctx, "")
		if err != nil {
			return nil, err
		}
		page := new(pb.ListSequencesResponse)
		for sequence := range state.Sequences(req.GetPageToken()) {
			if len(page.Sequences) == size {
				page.NextPageToken = page.Sequences[size-1].GetName()
				break
			}
			page.Sequences = append(page.Sequences, wire.FromSequence(sequence))
		}
		return page, nil
	})
}

func (s *service) UpdateSequence(ctx context.Context, req *pb.UpdateSequenceRequest) (*pb.UpdateSequenceResponse, error) {
	if err := rangealloc.CheckName(req.GetName()); err != nil {
		return nil, err
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.UpdateSequenceResponse, error) {
		result, err := s.group.propose(ctx, &fsm.Update{Name: req.GetName(), Settings: wire.ToSettings(req.GetSettings())})
		if err != nil {
			return nil, err
		}
		s.audit(ctx, "changed a sequence", "sequence", req.GetName(), "settings", req.GetSettings().String())
		return &pb.UpdateSequenceResponse{Sequence: wire.FromSequence(result.Sequence)}, nil
	})
}

func (s *service) AdvanceSequence(ctx context.Context, req *pb.AdvanceSequenceRequest) (*pb.AdvanceSequenceResponse, error) {
	if err := rangealloc.CheckName(req.GetName()); err != nil {
		return nil, err
	}
	if req.Past == nil {
		return nil, rangealloc.ErrInvalid.Errorf("past is required: the ID that every later grant must be above")
	}
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.AdvanceSequenceResponse, error) {
		result, err := s.group.propose(ctx, &fsm.Advance{Name: req.GetName(), Past: req.GetPast()})
		if err != nil {
			return nil, err
		}
		s.audit(ctx, "advanced a sequence", "sequence", req.GetName(), "past", req.GetPast())
		return &pb.AdvanceSequenceResponse{Sequence: wire.FromSequence(result.Sequence)}, nil
	})
}

func (s *service) DeleteSequence(ctx context.Context, req *pb.DeleteSequenceRequest) (*pb.DeleteSequenceResponse, error) {
	if err := rangealloc.CheckName(req.GetName()); err != nil {
		return nil, err
	}
	return onLeader(ctx, s, onlyOnce, req, func() (*pb.DeleteSequenceResponse, error) {
		if _, err := s.group.propose(ctx, &fsm.Delete{Name: req.GetName()}); err != nil {
			return nil, err
		}
		s.audit(ctx, "deleted a sequence", "sequence", req.GetName())
		return &pb.DeleteSequenceResponse{}, nil
	})
}

// readAs is an exact read on behalf of a caller that knows that cluster.
func (n *Node) readAs(ctx context.Context, clusterID string) (*fsm.State, error) {
	state, err := n.group.read(ctx)
	if err != nil {
		return nil, err
	}
	return state, state.Admit(clusterID)
}
