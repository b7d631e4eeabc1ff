package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const backupTimeout = time.Minute

type backupResult struct {
	File      string    `json:"file"`
	ClusterID string    `json:"clusterId"`
	TakenAt   time.Time `json:"takenAt"`
	Sequences int       `json:"sequences"`
}

func backupCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write a running cluster's state to a file",
		Long: `Write a running cluster's state to a file, as JSON with a checksum.

It holds every grant that was made before the command. An older FILE is replaced
only once the new backup is checked and on disk. allot init --restore reads it.`,
		Example: "  allot backup allot-backup.json",
	}, backupTimeout, func(ctx context.Context, c *console, args []string) error {
		path := args[0]
		if path == "" || path == "-" {
			return cli.Usagef("a backup needs the name of a file; it is not written to stdout")
		}
		file, err := fetchBackup(ctx, c)
		if err != nil {
			return err
		}
		backup, err := fsm.DecodeBackup(file)
		if err != nil {
			return fmt.Errorf("%s was not written: %w", path, err)
		}
		if err := replaceFile(path, file, 0o600); err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
		result := backupResult{File: path, ClusterID: backup.State.ClusterID(), TakenAt: backup.TakenAt}
		for range backup.State.Sequences("") {
			result.Sequences++
		}
		return c.resultf(result, "Backed up cluster %s to %s. Sequences: %d.", result.ClusterID, path, result.Sequences)
	})
}

// fetchBackup holds a node to an attempt's short deadline only until it has shown
// that it is alive: a large backup takes longer.
func fetchBackup(ctx context.Context, c *console) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if err := c.reach(ctx); err != nil {
		return nil, err
	}
	reply, err := call(ctx, c, func(short context.Context, node *remote.Node) (*pb.BackupResponse, error) {
		if _, err := describeNode(short, node); err != nil {
			return nil, err
		}
		return node.Admin.Backup(ctx, &pb.BackupRequest{})
	})
	return reply.GetFile(), err
}
