package service

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/database"
	"github.com/allot-ids/allot/cmd/internal/sheet"
)

// Import runs load on a file, where "-" is the standard input, and prints the counts. It
// refuses a data directory that is in use, since its server would not see the new rows.
func Import(cmd *cobra.Command, path string, store *Store, load func(context.Context, *database.DB, *os.File, *sheet.Report) error) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	return store.With(Own, func(ctx context.Context, db *database.DB) error {
		report := sheet.NewReport(cmd.ErrOrStderr())
		defer fmt.Fprintln(cmd.OutOrStdout(), report)
		return load(ctx, db, file, report)
	})
}
