package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
)

const (
	maxLookups = 256
	// maxRate keeps a bucket exact in a float64.
	maxRate = 1 << 40
)

func (s *service) AddToken(ctx context.Context, req *pb.AddTokenRequest) (*pb.AddTokenResponse, error) {
	token := access.ToToken(req.GetToken(), "")
	token.Burst = cmp.Or(token.Burst, min(10*token.Rate, maxRate))
	if err := checkToken(token); err != nil {
		return nil, err
	}
	return onLeader(ctx, s, onlyOnce, req, func() (*pb.AddTokenResponse, error) {
		secret := access.NewSecret()
		token.Hash = access.Hash(secret)
		if _, err := s.group.propose(ctx, &fsm.AddToken{Token: token}); err != nil {
			return nil, err
		}
		s.audit(ctx, "added a token", "name", token.Name, "sequences", token.Sequences, "admin", token.Admin, "rate", token.Rate)
		return &pb.AddTokenResponse{Token: access.FromToken(token), Secret: secret}, nil
	})
}

func checkToken(t fsm.Token) error {
	switch {
	case !nodeName.MatchString(t.Name):
		return rangealloc.ErrInvalid.Errorf("bad token name: use 1 to 63 of A-Z a-z 0-9 . _ - and start with a letter or digit")
	case t.Rate < 0 || t.Rate > maxRate || t.Burst < 0 || t.Burst > maxRate:
		return rangealloc.ErrInvalid.Errorf("a rate and a burst are from 0 to %d", int64(maxRate))
	case t.Rate == 0 && t.Burst != 0:
		return rangealloc.ErrInvalid.Errorf("a burst needs a rate")
	}
	return access.CheckGlob(t.Sequences)
}

func (s *service) RevokeToken(ctx context.Context, req *pb.RevokeTokenRequest) (*pb.RevokeTokenResponse, error) {
	return onLeader(ctx, s, onlyOnce, req, func() (*pb.RevokeTokenResponse, error) {
		// Looked up first, so that a secret given in place of a name stays out of the log.
		state, err := s.readAs(ctx, "")
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(state.Tokens(), func(t fsm.Token) bool { return t.Name == req.GetName() }) {
			return nil, rangealloc.ErrNotFound.Errorf("no token has that name; see allot token list")
		}
		if _, err := s.group.propose(ctx, &fsm.RevokeToken{Name: req.GetName()}); err != nil {
			return nil, err
		}
		s.audit(ctx, "revoked a token", "name", req.GetName())
		return &pb.RevokeTokenResponse{}, nil
	})
}

func (s *service) ListTokens(ctx context.Context, req *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.ListTokensResponse, error) {
		state, err := s.readAs(ctx, "")
		if err != nil {
			return nil, err
		}
		reply := new(pb.ListTokensResponse)
		for _, token := range state.Tokens() {
			reply.Tokens = append(reply.Tokens, access.FromToken(token))
		}
		slices.SortFunc(reply.Tokens, func(a, b *pb.Token) int { return cmp.Compare(a.GetName(), b.GetName()) })
		return reply, nil
	})
}

func (s *service) CheckTokens(ctx context.Context, req *pb.CheckTokensRequest) (*pb.CheckTokensResponse, error) {
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.CheckTokensResponse, error) { return s.checkTokens(ctx, req.GetHashes()) })
}

// checkTokens runs on the leader. A flood of bad tokens writes nothing to the log.
func (n *Node) checkTokens(ctx context.Context, hashes []string) (*pb.CheckTokensResponse, error) {
	if err := n.group.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := n.fsm.Admit(""); err != nil {
		return nil, err
	}
	reply := &pb.CheckTokensResponse{Tokens: map[string]*pb.Token{}}
	for _, hash := range hashes {
		if token, known := n.fsm.Token(hash); known {
			reply.Tokens[hash] = access.FromToken(token)
		}
	}
	return reply, nil
}

// lookupToken trusts its own state for a token that it has, so callers get in
// without a quorum. One that it lacks may be new, and only the leader can tell.
func (n *Node) lookupToken(ctx context.Context, hash string) (fsm.Token, error) {
	if token, known := n.fsm.Token(hash); known {
		return token, nil
	}
	select {
	case n.lookups <- struct{}{}:
		defer func() { <-n.lookups }()
	default:
		return fsm.Token{}, errOverloaded
	}
	ctx, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	var reply *pb.CheckTokensResponse
	var err error
	switch reign := n.group.reign(); reign.leader {
	case "":
		err = cmp.Or(n.checkSeated(), errNoLeader)
	case n.id:
		reply, err = n.checkTokens(ctx, []string{hash})
	default:
		reply, err = callPeer[pb.CheckTokensResponse](ctx, n.peers, n.peers.locate(reign.leader, reign.address),
			pb.AllocatorServiceCheckTokensProcedure, forwarding{leader: reign.leader}, &pb.CheckTokensRequest{Hashes: []string{hash}})
	}
	if err != nil {
		return fsm.Token{}, rangealloc.ErrNotReady.Errorf("the token cannot be checked: %s", err)
	}
	if token, known := reply.GetTokens()[hash]; known {
		return access.ToToken(token, hash), nil
	}
	return fsm.Token{}, access.ErrUnknownToken
}
