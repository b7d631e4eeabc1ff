package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func leaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lease NAME",
		Short: "Take one range, and print its first and last ID",
		Long: `Take one range, and print "FIRST LAST". Both are yours, and so is every ID
between them at the sequence's increment. A snowflake sequence has no ranges.`,
		Example: "  allot lease orders --count 100000",
	}
	var count int64
	cmd.Flags().VarP(cli.Number(&count, 1, math.MaxInt64), "count", "n", "how many IDs (default: the sequence's range size)")
	return namedCommand(cmd, func(ctx context.Context, c *console, name string) error {
		grant, err := allocate(ctx, c, &pb.AllocateRequest{Sequence: name, Count: count})
		if err != nil {
			return err
		}
		r := grant.GetRange()
		if r.GetIncrement() != 1 && !c.json {
			c.notef("The IDs of this range are %d apart; those in between are not yours.", r.GetIncrement())
		}
		return c.resultf(grant, "%d %d", r.GetFirst(), r.GetLast())
	})
}

// allocate takes a grant. A retry after a lost answer leaves a gap.
func allocate(ctx context.Context, c *console, req *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	return call(ctx, c, func(ctx context.Context, node *remote.Node) (*pb.AllocateResponse, error) {
		grant, err := node.Allocator.Allocate(ctx, req)
		r, asked := wire.ToRange(grant.GetRange()), uint64(req.GetCount())
		if err == nil && (!r.Valid() || asked != 0 && (r.Len() > asked || r.Len() < asked && !req.GetAllowFewer())) {
			return nil, fmt.Errorf("the answer %+v is not the range that was asked for", r)
		}
		return grant, err
	})
}
