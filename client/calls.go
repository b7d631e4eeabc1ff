package client

import (
	"context"
	"fmt"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

type reply interface{ GetClusterId() string }

// call is a request that names the cluster that the client knows. If report is not
// nil, it hears of each attempt that fails.
func call[R reply](ctx context.Context, c *Client, report func(error),
	send func(ctx context.Context, node *remote.Node, clusterID string) (R, error),
) (R, error) {
	if report == nil {
		report = func(error) {}
	}
	return remote.CallReporting(ctx, c.cluster, report, func(ctx context.Context, node *remote.Node) (R, error) {
		known := c.memory.cluster()
		answer, err := send(ctx, node, known)
		if err != nil {
			return answer, err
		}
		return answer, c.memory.follow(known, answer.GetClusterId())
	})
}

func (c *Client) describe(ctx context.Context, name string) (*pb.Sequence, error) {
	answer, err := call(ctx, c, nil, func(ctx context.Context, node *remote.Node, clusterID string) (*pb.GetSequenceResponse, error) {
		return node.Allocator.GetSequence(ctx, &pb.GetSequenceRequest{Name: name, ClusterId: clusterID})
	})
	return answer.GetSequence(), err
}

// allocate leases up to count IDs, or with a count of 0 the sequence's range size.
func (c *Client) allocate(ctx context.Context, name string, count int64, report func(error)) (rangealloc.Range, error) {
	answer, err := call(ctx, c, report, func(ctx context.Context, node *remote.Node, clusterID string) (*pb.AllocateResponse, error) {
		after := c.memory.after(name)
		answer, err := node.Allocator.Allocate(ctx, &pb.AllocateRequest{
			Sequence: name, Count: count, AllowFewer: true, ClusterId: clusterID, After: after,
		})
		if err != nil {
			return nil, err
		}
		// The cluster checks this too. A cache on the way would not.
		if r := wire.ToRange(answer.GetRange()); !r.Valid() || after != nil && r.First <= *after {
			return nil, fmt.Errorf("the reply holds an impossible range: %+v", r)
		}
		return answer, nil
	})
	if err != nil {
		return rangealloc.Range{}, err
	}
	granted := wire.ToRange(answer.GetRange())
	c.memory.saw(name, granted.Last)
	return granted, nil
}
