package rangealloc_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-ids/allot/rangealloc"
)

func values(r rangealloc.Range) []int64 {
	ids := make([]int64, r.Len())
	for i := range ids {
		ids[i] = r.At(uint64(i))
	}
	return ids
}

// legal lists the values of a sequence by stepping through them.
func legal(start, end, increment int64) []int64 {
	var ids []int64
	for id := uint64(start); id <= uint64(end); id += uint64(increment) {
		ids = append(ids, int64(id))
	}
	return ids
}

func TestEveryLegalValueIsGrantedOnceAndThenNone(t *testing.T) {
	for _, end := range []int64{5000, math.MaxInt64} {
		for _, increment := range []int64{1, 2, 66} {
			// The first start reaches the end exactly; the second misses it, unless the increment is 1.
			for _, start := range []int64{end - 4950, end - 4999} {
				t.Run(fmt.Sprintf("%d to %d by %d", start, end, increment), func(t *testing.T) {
					s := create(t, settings{Start: &start, Max: &end, Increment: &increment, RangeSize: n(47)})
					var got []int64
					granted, err := s.Allocate(request{AllowFewer: true})
					for ; err == nil && len(got) <= 5000; granted, err = s.Allocate(request{AllowFewer: true}) {
						got = append(got, values(granted)...)
					}
					wantRefusal(t, err, rangealloc.ErrExhausted, "orders")
					if want := legal(start, end, increment); !slices.Equal(got, want) {
						t.Errorf("granted %d IDs that differ from the %d legal ones", len(got), len(want))
					}
				})
			}
		}
	}
}

func TestGrantHoldsExactlyTheCountUnlessFewerAreAllowed(t *testing.T) {
	for name, tc := range map[string]struct {
		past    int64
		req     request
		count   uint64
		refusal rangealloc.Reason
	}{
		"the default":                {count: 10},
		"one":                        {req: request{Count: 1}, count: 1},
		"the largest":                {req: request{Count: 50}, count: 50},
		"too large":                  {req: request{Count: 51}, refusal: rangealloc.ErrInvalid},
		"too large, fewer allowed":   {req: request{Count: math.MaxInt64, AllowFewer: true}, count: 50},
		"negative":                   {req: request{Count: -1, AllowFewer: true}, refusal: rangealloc.ErrInvalid},
		"negative after":             {req: request{After: n(-1)}, refusal: rangealloc.ErrInvalid},
		"all that is left":           {past: 970, req: request{Count: 3}, count: 3},
		"more than is left":          {past: 970, req: request{Count: 4}, refusal: rangealloc.ErrExhausted},
		"more, fewer allowed":        {past: 970, req: request{Count: 4, AllowFewer: true}, count: 3},
		"none is left, even a short": {past: 1000, req: request{AllowFewer: true}, refusal: rangealloc.ErrExhausted},
	} {
		t.Run(name, func(t *testing.T) {
			s := used(t)
			if err := s.Advance(tc.past); err != nil {
				t.Fatal(err)
			}
			before := s
			got, err := s.Allocate(tc.req)
			if tc.refusal != "" {
				if !errors.Is(err, tc.refusal) || s != before {
					t.Errorf("got %v and %+v, want %q and no change", err, s, tc.refusal)
				}
			} else if err != nil || uint64(got.First) != before.Next || got.Len() != tc.count {
				t.Errorf("got %+v, %v; want %d IDs from %d", got, err, tc.count, before.Next)
			}
		})
	}
}

func TestAdvanceOnlyGoesForward(t *testing.T) {
	for past, next := range map[int64]uint64{0: 110, 109: 110, 110: 120, 505: 510, 1000: 1010} {
		s := used(t)
		if err := s.Advance(past); err != nil || s.Next != next {
			t.Errorf("past %d: next is %d, %v; want %d", past, s.Next, err, next)
		}
	}
	for past, text := range map[int64]string{-1: "negative", 1001: "raise the max"} {
		s := used(t)
		wantRefusal(t, s.Advance(past), rangealloc.ErrInvalid, text)
		if s != used(t) {
			t.Errorf("past %d: the refusal changed the sequence to %+v", past, s)
		}
	}
}

func TestRewindIsRefusedAndRememberedUntilAdvanceCuresIt(t *testing.T) {
	s := used(t)
	for _, after := range []int64{110, 500, 200} {
		_, err := s.Allocate(request{After: &after})
		wantRefusal(t, err, rangealloc.ErrRewound, fmt.Sprint(after))
	}
	if s.Next != 110 || s.Rewound == nil || *s.Rewound != 500 {
		t.Fatalf("got %+v, want nothing granted and 500 noted", s)
	}
	if _, err := s.Allocate(request{After: n(100)}); err != nil {
		t.Errorf("a caller that has seen only the end was refused: %v", err)
	}
	if err := s.Advance(499); err != nil || s.Rewound == nil {
		t.Fatalf("too short an advance: %v, %+v; want the note kept", err, s)
	}
	if err := s.Advance(500); err != nil || s.Rewound != nil {
		t.Fatalf("the cure: %v, %+v; want the note gone", err, s)
	}
	if got, err := s.Allocate(request{After: n(500)}); err != nil || got.First != 510 {
		t.Errorf("after the cure: %+v, %v; want a range from 510", got, err)
	}
}

func TestOnlyWholeRangesOnTheirStrideAreValid(t *testing.T) {
	for r, want := range map[[3]int64]bool{
		{0, 0, 1}: true, {1, 133, 66}: true, {0, math.MaxInt64, 1}: true,
		{0, 0, 0}: false, {2, 1, 1}: false, {-1, 1, 1}: false, {1, 132, 66}: false, {1, 1, -1}: false,
	} {
		if got := (rangealloc.Range{First: r[0], Last: r[1], Increment: r[2]}).Valid(); got != want {
			t.Errorf("%v: valid is %t, want %t", r, got, want)
		}
	}
}
