package main

import (
	"cmp"
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const (
	// maxPrinted catches a slip of the finger, which would print for hours.
	maxPrinted = 100_000_000
	// maxChunk bounds the IDs that are burned when the reader goes away.
	maxChunk = 100_000
)

func nextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next NAME",
		Short: "Take IDs, and print them one a line",
		Long: `Take IDs, and print them one a line. It takes no more than it prints, and none
if the sequence has too few left. For a great many, use allot lease.

On a snowflake sequence it leases a worker, and frees it at the end.`,
		Example: `  allot next orders
  allot next orders -n 100`,
	}
	count := int64(1)
	cmd.Flags().VarP(cli.Number(&count, 1, maxPrinted), "count", "n", "how many IDs")
	return namedCommand(cmd, func(ctx context.Context, c *console, name string) error {
		return printIDs(ctx, c, name, count)
	})
}

func printIDs(ctx context.Context, c *console, name string, count int64) error {
	found, err := getSequence(ctx, c, name)
	if err != nil {
		return err
	}
	ids := &idList{printer: &c.printer}
	defer ids.close()
	if found.GetSequence().GetSnowflake() != nil {
		return stampIDs(ctx, c, found.GetSequence(), count, ids)
	}
	return grantIDs(ctx, c, found, count, ids)
}

func grantIDs(ctx context.Context, c *console, found *pb.GetSequenceResponse, count int64, ids *idList) error {
	s := found.GetSequence()
	// With none left, the first grant is refused in the server's own words.
	if left := s.GetRemaining(); left > 0 && left < uint64(count) {
		return fmt.Errorf("sequence %q is nearly exhausted: %d IDs are left, not %d; none was taken", s.GetName(), left, count)
	}
	// An exact count would pass over the pieces that a dense sequence was given back.
	req := &pb.AllocateRequest{Sequence: s.GetName(), ClusterId: found.GetClusterId(), AllowFewer: s.GetKind() == string(rangealloc.Dense)}
	for count > 0 {
		req.Count = min(count, s.GetMaxRangeSize(), maxChunk)
		grant, err := allocate(ctx, c, req)
		if err != nil {
			return err
		}
		granted := wire.ToRange(grant.GetRange())
		for i := range granted.Len() {
			ids.add(granted.At(i))
		}
		if err := c.out.Flush(); err != nil {
			return err
		}
		count -= int64(granted.Len())
		req.ClusterId, req.After = grant.GetClusterId(), &granted.Last
	}
	return nil
}

func stampIDs(ctx context.Context, c *console, s *pb.Sequence, count int64, ids *idList) error {
	sdk, err := client.New(c.endpoints, client.WithToken(c.credentials.Token), client.WithTLS(c.credentials.TLS))
	if err != nil {
		return err
	}
	// A reader that goes away must not end the process while it holds a worker.
	signal.Ignore(syscall.SIGPIPE)
	defer func() {
		if err := sdk.Close(context.WithoutCancel(ctx)); err != nil {
			c.notef("The worker stays leased until its window ends: %v", err)
		}
	}()
	opening, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	handle, err := sdk.Sequence(opening, s.GetName())
	if err != nil {
		return err
	}
	// One tick's worth at a time, so that a slow layout does not run into the timeout.
	chunk := make([]int64, min(int64(1)<<s.GetSnowflake().GetLayout().GetSequenceBits(), maxChunk))
	for ; count > 0; count -= int64(len(chunk)) {
		chunk = chunk[:min(count, int64(len(chunk)))]
		filling, cancel := context.WithTimeout(ctx, c.timeout)
		err := cmp.Or(ctx.Err(), handle.Fill(filling, chunk))
		cancel()
		if err != nil {
			return err
		}
		for _, id := range chunk {
			ids.add(id)
		}
		if err := c.out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// idList prints IDs as they come, so that a failure loses none that were granted.
type idList struct {
	*printer
	opened bool
}

func (l *idList) add(id int64) {
	switch {
	case !l.json:
		l.printf("%d\n", id)
	case l.opened:
		l.printf(`,"%d"`, id)
	default:
		l.printf(`{"ids":["%d"`, id)
		l.opened = true
	}
}

func (l *idList) close() {
	if l.opened {
		l.printf("]}\n")
	}
}
