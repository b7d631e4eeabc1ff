package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// betterReportWait is how long a report without a leader is held back for a
// better one. It keeps a frozen endpoint from costing the whole timeout.
const betterReportWait = 1500 * time.Millisecond

func statusCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "status",
		Short: "Show the members, the leader, and what is wrong",
		Long: `Show the members, the leader, and what is wrong with what to do about it.

Without a quorum it still prints its report, and exits 1.`,
		Example: `  allot status
  allot status --json`,
	}, defaultTimeout, func(ctx context.Context, c *console, _ []string) error {
		report, err := fetchStatus(ctx, c)
		if err != nil {
			return err
		}
		return cmp.Or(printStatus(c, report), requireLeader(report))
	})
}

// fetchStatus asks all endpoints at once, since a node that is cut off sees no
// leader where the others do.
func fetchStatus(ctx context.Context, c *console) (*pb.GetStatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	type answer struct {
		report *pb.GetStatusResponse
		err    error
	}
	answers := make(chan answer, len(c.cluster.Nodes))
	for _, node := range c.cluster.Nodes {
		go func() {
			report, err := node.Admin.GetStatus(ctx, &pb.GetStatusRequest{})
			if err != nil {
				err = fmt.Errorf("%s: %w", node.Address, wire.FromConnect(err))
			}
			answers <- answer{report, err}
		}()
	}
	var best *pb.GetStatusResponse
	var failures error
	for range c.cluster.Nodes {
		switch a := <-answers; {
		case a.err != nil:
			failures = errors.Join(failures, a.err)
		case a.report.GetLeader() != "":
			return a.report, nil
		case best == nil:
			best = a.report
			time.AfterFunc(betterReportWait, cancel)
		}
	}
	if best == nil {
		return nil, fmt.Errorf("no node at --endpoints gave a report:\n%w", failures)
	}
	return best, nil
}

func requireLeader(report *pb.GetStatusResponse) error {
	if report.GetLeader() == "" {
		return errors.New("the cluster has no leader, so it grants no IDs")
	}
	return nil
}

func printStatus(c *console, report *pb.GetStatusResponse) error {
	if c.json {
		return c.encode(report)
	}
	c.printf("Cluster: %s\nLeader:  %s\n\n", report.GetClusterId(), cmp.Or(report.GetLeader(), "none"))
	err := c.table(memberRows(report.GetMembers()))
	for _, problem := range report.GetProblems() {
		c.printf("\nProblem: %s\nRemedy:  %s\n", problem.GetSummary(), problem.GetRemedy())
	}
	return err
}

func memberRows(members []*pb.Member) [][]any {
	rows := [][]any{{"NAME", "ADDRESS", "ROLE", "HEALTHY", "LAG", "VERSION"}}
	for _, m := range members {
		healthy, lag := "no", any(m.GetLag())
		if m.GetHealthy() {
			healthy = "yes"
		}
		if m.GetRole() == "unreachable" {
			lag = ""
		}
		rows = append(rows, []any{m.GetName(), m.GetAddress(), m.GetRole(), healthy, lag, m.GetVersion()})
	}
	return rows
}
