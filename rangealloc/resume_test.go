package rangealloc_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/rangealloc"
)

func wantFirst(t *testing.T, s *rangealloc.Sequence, want int64) {
	t.Helper()
	if got, err := s.Allocate(request{Count: 1}); err != nil || got.First != want {
		t.Errorf("granted %+v, %v; want %d", got, err, want)
	}
}

func TestResumeAgreesWithUnboundedArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.OneOf(rapid.Int64Min(0), rapid.Int64Min(math.MaxInt64-span)).Draw(t, "start")
		increment := rapid.OneOf(rapid.Int64Range(1, 70), rapid.Int64Min(1)).Draw(t, "increment")
		s, err := rangealloc.New("orders", settings{Start: &start, Increment: &increment})
		expect(t, err, nil)

		next := big.NewInt(start)
		for _, margin := range rapid.SliceOfN(rapid.OneOf(rapid.Uint64Max(span), rapid.Uint64()), 1, 4).Draw(t, "margins") {
			before := s.Next
			s.Resume(margin)
			skipped := new(big.Int).SetUint64(margin)
			next.Add(next, skipped.Mul(skipped, big.NewInt(increment)))
			expect(t, s.Check(), nil)
			if s.Next < before || next.IsInt64() && s.Next != next.Uint64() || !next.IsInt64() && s.Remaining() > 0 {
				t.Fatalf("a margin of %d led from %d to %d, want %v", margin, before, s.Next, next)
			}
		}
	})
}

func TestResumeNearTheLargestIDLeavesTheLastOrNone(t *testing.T) {
	s := create(t, settings{Start: n(math.MaxInt64 - 10)})
	s.Resume(10)
	wantFirst(t, &s, math.MaxInt64)

	for _, margin := range []uint64{11, 12, math.MaxInt64, math.MaxUint64} {
		s := create(t, settings{Start: n(math.MaxInt64 - 10)})
		for range 2 {
			s.Resume(margin)
			_, err := s.Allocate(request{AllowFewer: true})
			wantRefusal(t, err, rangealloc.ErrExhausted, "orders")
		}
	}
}

func TestMarginThatPassesTheMaxStillCountsOnceTheMaxIsRaised(t *testing.T) {
	s := create(t, settings{Max: n(100)})
	s.Resume(500)
	_, err := s.Allocate(request{AllowFewer: true})
	wantRefusal(t, err, rangealloc.ErrExhausted, "orders")

	if err := s.Update(settings{Max: n(1000)}); err != nil {
		t.Fatal(err)
	}
	wantFirst(t, &s, 501)
}

func TestTombstoneMovesByTheMarginAndStaysDeleted(t *testing.T) {
	s := create(t, settings{Increment: n(10)})
	s.Delete()
	s.Resume(5)
	if !s.Deleted {
		t.Error("the tombstone came back to life")
	}
	if err := s.Recreate(settings{Increment: n(10)}); err != nil {
		t.Fatal(err)
	}
	wantFirst(t, &s, 51)
}

// In the lost time the operator may have cured the rewind, as allot status advises,
// and the IDs that were leased then lie above it.
func TestMarginCountsFromARewindThatWasNoted(t *testing.T) {
	s := create(t, settings{})
	_, err := s.Allocate(request{After: n(900)})
	wantRefusal(t, err, rangealloc.ErrRewound, "900")

	s.Resume(50)

	if s.Rewound != nil {
		t.Errorf("the rewind to %d is still noted", *s.Rewound)
	}
	wantFirst(t, &s, 951)
}
