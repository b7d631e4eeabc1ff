package ledger_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/tests/internal/ledger"
)

func TestAuditAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]int64{0, math.MaxInt64 - 60}).Draw(t, "base")
		ledgers := make([]ledger.Ledger, 3)
		var all []int64
		for range rapid.IntRange(1, 8).Draw(t, "runs") {
			owner := &ledgers[rapid.IntRange(0, 2).Draw(t, "owner")]
			first := base + rapid.Int64Range(0, 50).Draw(t, "first")
			for offset := range rapid.Int64Range(1, 11).Draw(t, "length") {
				owner.Add(first + offset)
				all = append(all, first+offset)
			}
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(all)))

		got := ledger.Audit(ledgers...)
		if got.IDs != uint64(len(all)) || got.Duplicates != uint64(len(all)-len(distinct)) ||
			got.Lowest != slices.Min(all) || got.Highest != slices.Max(all) {
			t.Fatalf("Audit = %+v for %v", got, all)
		}
	})
}

func TestAuditNamesTheRepeatedIDs(t *testing.T) {
	got := ledger.Audit(ledger.Ledger{{1, 100}, {101, 110}}, ledger.Ledger{{110, 120}, {5, 7}}).Overlaps
	if want := []ledger.Run{{5, 7}, {110, 110}}; !slices.Equal(got, want) {
		t.Errorf("Overlaps = %v, want %v", got, want)
	}
}

func TestConsecutiveIDsTakeOneRun(t *testing.T) {
	var got ledger.Ledger
	for _, id := range []int64{0, 1, 2, 7, 8, 8} {
		got.Add(id)
	}
	if want := (ledger.Ledger{{0, 2}, {7, 8}, {8, 8}}); !slices.Equal(got, want) {
		t.Errorf("ledger = %v, want %v", got, want)
	}
}
