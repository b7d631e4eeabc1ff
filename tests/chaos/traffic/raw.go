package traffic

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/tests/chaos/history"
)

const (
	// rawTimeout outlasts a failover, so that a leader that is thawed or let back
	// in finds requests that still wait for its answer.
	rawTimeout = 3 * time.Second
	maxCount   = 100
)

// raw calls Allocate on one node, whatever becomes of it. So a deposed leader is
// never short of requests, as it would be with callers that move on.
type raw struct {
	node      *remote.Cluster
	sequence  string
	sendAfter bool

	clusterID string
	after     *int64
}

func openRaw(sendAfter bool) func(context.Context, []string, string) (source, error) {
	return func(_ context.Context, endpoints []string, sequence string) (source, error) {
		node, err := remote.New(endpoints[:1], remote.Credentials{})
		return &raw{node: node, sequence: sequence, sendAfter: sendAfter}, err
	}
}

func (r *raw) take(ctx context.Context, random *rand.Rand) ([]history.Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, rawTimeout)
	defer cancel()
	reply, err := r.node.Nodes[0].Allocator.Allocate(ctx, &pb.AllocateRequest{
		Sequence: r.sequence, Count: 1 + random.Int64N(maxCount), ClusterId: r.clusterID, After: r.after,
	})
	if err = wire.FromConnect(err); wire.Definite(err) {
		r.after = nil // a rewind fails the run, but need not stall it
		return nil, err
	} else if reply == nil {
		return nil, nil
	}
	granted := wire.ToRange(reply.GetRange())
	r.clusterID = reply.GetClusterId()
	if r.sendAfter {
		r.after = &granted.Last
	}
	return []history.Grant{{Range: granted, Cluster: r.clusterID}}, nil
}

func (r *raw) close() { r.node.Close() }
