package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const initTimeout = 30 * time.Second

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make one cluster of the nodes at --endpoints",
		Long: `Make one cluster of the nodes at --endpoints, and wait until it has a leader.

It waits for nodes that are still starting. Run again, it changes nothing.

With --restore, the cluster carries on from a backup. A backup cannot know what was
leased after it, so every sequence skips a margin of IDs, and a snowflake one waits
out the windows that the old cluster may have granted.`,
		Example: `  allot init --endpoints 10.0.0.1:7400,10.0.0.2:7400,10.0.0.3:7400
  allot init --restore allot-backup.json --margin 1000000000 --margin invoices=500 --dry-run`,
	}
	backup := cmd.Flags().String("restore", "", "carry on from the backup in this `FILE`; needs --margin")
	resume := resumptionFlags(cmd.Flags())
	return clientCommand(cmd, initTimeout, func(ctx context.Context, c *console, _ []string) error {
		switch {
		case *backup != "":
			return restore(ctx, c, *backup, resume)
		case cmd.Flag("restore").Changed:
			// An unset shell variable must not make a cluster that starts over.
			return cli.Usagef("--restore needs the name of a file")
		case len(resume.given) > 0 || resume.wait > 0 || resume.dryRun:
			return cli.Usagef("--margin, --wait and --dry-run need --restore FILE")
		}
		reply, err := initialise(ctx, c, nil)
		if err != nil {
			return err
		}
		if !reply.GetCreated() {
			return c.resultf(reply, "Cluster %s is already initialised. The leader is %s.", reply.GetClusterId(), reply.GetLeader())
		}
		return c.resultf(reply, "Initialised cluster %s. The leader is %s.", reply.GetClusterId(), reply.GetLeader())
	})
}

// initialise first asks each node for its advertised address: an endpoint may be
// a tunnel or a published port that the other nodes cannot use. from may be nil.
func initialise(ctx context.Context, c *console, from *pb.Restore) (*pb.InitResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	nodes := c.cluster.Nodes
	addresses, failures := make([]string, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() {
			described, err := remote.Call(ctx, c.only(node).cluster, describeNode)
			addresses[i], failures[i] = described.GetAddress(), err
		})
	}
	asking.Wait()
	if err := errors.Join(failures...); err != nil {
		return nil, errors.Join(err, errors.New("init needs every node at --endpoints to be running; nothing was changed"))
	}
	// Init waits for an election, which may outlast the deadline of one attempt.
	return call(ctx, c.only(nodes[0]), func(_ context.Context, node *remote.Node) (*pb.InitResponse, error) {
		return node.Admin.Init(ctx, &pb.InitRequest{Addresses: addresses, Restore: from})
	})
}

func describeNode(ctx context.Context, node *remote.Node) (*pb.DescribeNodeResponse, error) {
	return node.Admin.DescribeNode(ctx, &pb.DescribeNodeRequest{})
}
