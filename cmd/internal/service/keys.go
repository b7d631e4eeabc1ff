package service

import (
	"context"
	"fmt"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/cmd/internal/database"
	"github.com/allot-ids/allot/cmd/internal/keys"
)

func (s Service) keyCommand() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use: "key", Short: "Add, list and revoke API keys",
		Long:    "Add, list and revoke API keys. Running instances follow within a second.",
		Example: "  " + s.Name + " key add ops --admin",
	}, s.addKeyCommand(), s.listKeysCommand(), s.revokeKeyCommand())
}

// onDatabase makes cmd one that can run beside the server.
func (s Service) onDatabase(cmd *cobra.Command, access Access, run func(context.Context, *database.DB, []string) error) *cobra.Command {
	store := s.StoreFlags(cmd)
	cmd.Example = "  " + s.Name + " " + cmd.Example
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return store.With(access, func(ctx context.Context, db *database.DB) error { return run(ctx, db, args) })
	}
	return cmd
}

func (s Service) addKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME", Short: "Make a key and print it, this once", Example: "key add newsletter --rate-limit 10"}
	admin := cmd.Flags().Bool("admin", false, "give it the admin role; a user's key reaches only what it made")
	var limit int64
	cmd.Flags().Var(cli.Number(&limit, 0, maxRateLimit), "rate-limit", "its own requests a second; 0 for no limit")
	cli.WithoutVariable(cmd.Flags(), "admin", "rate-limit") // the latter is the server's
	return s.onDatabase(cmd, Create, func(ctx context.Context, db *database.DB, args []string) error {
		key := keys.Key{Name: args[0], Admin: *admin}
		if cmd.Flag("rate-limit").Changed {
			key.RateLimit = &limit
		}
		secret, err := keys.Add(ctx, db, key)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
		}
		return err
	})
}

func (s Service) listKeysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the keys, without their secrets", Example: "key list"}
	return s.onDatabase(cmd, Existing, func(ctx context.Context, db *database.DB, _ []string) error {
		return db.Read(ctx, func(c database.Conn) error {
			all, shared, err := keys.List(c)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tROLE\tRATE LIMIT\tCREATED")
			for _, key := range all {
				role, limit := "user", "default"
				if key.Revoked {
					role = "revoked"
				} else if key.Admin {
					role = "admin"
				}
				if key.RateLimit != nil {
					limit = strconv.FormatInt(*key.RateLimit, 10)
				} else if shared != nil {
					limit = fmt.Sprintf("default (%d)", *shared)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", key.Name, role, limit, time.UnixMilli(key.CreatedAt).UTC().Format(time.DateOnly))
			}
			return table.Flush()
		})
	})
}

func (s Service) revokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a key; what it made stays", Example: "key revoke newsletter"}
	return s.onDatabase(cmd, Existing, func(ctx context.Context, db *database.DB, args []string) error {
		return keys.Revoke(ctx, db, args[0])
	})
}

func (s Service) limitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "limit N", Short: "Change a rate limit, with no restart", Example: "limit 500 --key newsletter",
		Long: `Set the API requests a second, in place of --rate-limit. Running instances follow
within a second. N is a number, 0 for no limit, or "default" to take the setting back.`,
	}
	name := cmd.Flags().String("key", "", "set it for the key of this `NAME` alone")
	cli.WithoutVariable(cmd.Flags(), "key")
	return s.onDatabase(cmd, Existing, func(ctx context.Context, db *database.DB, args []string) error {
		if args[0] == "default" {
			return keys.SetLimit(ctx, db, *name, nil)
		}
		limit, err := cli.ParseNumber(args[0], 0, maxRateLimit)
		if err != nil {
			return cli.Usagef("N %w, or default", err)
		}
		return keys.SetLimit(ctx, db, *name, &limit)
	})
}
