package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/herenow/internal/gazetteer"
	"github.com/allot-ids/allot/cmd/herenow/internal/store"
	"github.com/allot-ids/allot/cmd/internal/database"
	"github.com/allot-ids/allot/cmd/internal/ids"
	"github.com/allot-ids/allot/cmd/internal/service"
	"github.com/allot-ids/allot/cmd/internal/sheet"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Load places from CSV",
		Long: `Load places from CSV, by its headers: name; lat or latitude; lon, lng or longitude; and
if it has them, category and description. It names each bad line, loads the rest, and can
be run again. "-" reads the standard input.`,
		Example: "  herenow import places.csv",
	}
	stored := herenow.StoreFlags(cmd)
	allocation := herenow.AllocationFlags(stored)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := allocation.Check(); err != nil {
			return err
		}
		return service.Import(cmd, args[0], stored, func(ctx context.Context, db *database.DB, file *os.File, report *sheet.Report) error {
			return allocation.With(ctx, func(allocator *ids.Allocator) error {
				s, err := store.Open(ctx, db, allocator)
				if err != nil {
					return err
				}
				return (&gazetteer.Import{Store: s, Report: report, BatchSize: db.BatchSize()}).Run(ctx, file)
			})
		})
	}
	return cmd
}
