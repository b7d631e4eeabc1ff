package store

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/allot-ids/allot/cmd/internal/database"
	"github.com/allot-ids/allot/cmd/internal/ids"
)

func TestCodeOfAFailedInsertIsUsedAgainOnlyIfThatWasNotTried(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	db, err := database.Open(ctx, database.Config{Service: "shortener", Migrations: Migrations, Dir: t.TempDir(), Log: log})
	must(err)
	t.Cleanup(func() { must(db.Close()) })
	allocator, err := ids.Embed(ctx, t.TempDir(), log)
	must(err)
	t.Cleanup(func() { must(allocator.Close(context.WithoutCancel(ctx))) })
	mint, err := NewMint(ctx, Store{db}, allocator, false)
	must(err)
	must(db.Write(ctx, func(c database.Conn) error { _, err := c.Exec(`DROP TABLE links`); return err }))

	burned, kept := map[string]bool{}, ""
	for spared := 0; spared < 3; {
		result, err := mint.Create(ctx, Draft{})
		if err == nil || burned[result.Code] || kept != "" && result.Code != kept {
			t.Fatalf("got %q and %v, with %v burned and %q kept", result.Code, err, burned, kept)
		}
		if errors.Is(err, database.ErrNotTried) {
			kept, spared = result.Code, spared+1
		} else {
			kept, burned[result.Code] = "", true
		}
	}
	if len(burned) == 0 {
		t.Error("no insert was tried")
	}
}
