package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/internal/wire"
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
if the sequence has too few left. For a great many, use allot lease.`,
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
	// With none left, the first grant is refused in the server's own words.
	if left := found.GetSequence().GetRemaining(); left > 0 && left < uint64(count) {
		return fmt.Errorf("sequence %q is nearly exhausted: %d IDs are left, not %d; none was taken", name, left, count)
	}
	ids := idList{printer: &c.printer}
	defer ids.close()
	req := &pb.AllocateRequest{Sequence: name, ClusterId: found.GetClusterId()}
	for ; count > 0; count -= req.GetCount() {
		req.Count = min(count, found.GetSequence().GetMaxRangeSize(), maxChunk)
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
		req.ClusterId, req.After = grant.GetClusterId(), &granted.Last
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
