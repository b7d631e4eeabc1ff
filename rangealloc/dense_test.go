package rangealloc_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/rangealloc"
)

// leavesCopiesAlone runs a step, and checks that a copy from before it is unchanged.
func leavesCopiesAlone(s *rangealloc.Sequence, step func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) {
		copied := *s
		before, _ := json.Marshal(copied)
		step(t)
		if after, _ := json.Marshal(copied); !slices.Equal(before, after) {
			t.Fatalf("a copy changed from %s to %s", before, after)
		}
	}
}

// denseModel is a dense sequence as plain lists of values.
type denseModel struct {
	real      rangealloc.Sequence
	increment int64
	untouched []int64
	givenBack []int64
	leases    map[string][]int64 // every one there ever was
	open      map[string]bool
	live      map[int64]bool // granted, and not given back
}

// nextGrant is the lowest run of given-back IDs that will do, or else untouched ones.
func (m *denseModel) nextGrant(count int, allowFewer bool) []int64 {
	for rest := m.givenBack; len(rest) > 0; {
		run := 1
		for run < len(rest) && rest[run]-rest[run-1] == m.increment {
			run++
		}
		if allowFewer || run >= count {
			return rest[:min(run, count)]
		}
		rest = rest[run:]
	}
	if allowFewer || len(m.untouched) >= count {
		return m.untouched[:min(count, len(m.untouched))]
	}
	return nil
}

func (m *denseModel) grant(t *rapid.T) {
	count, allowFewer, leaseID := rapid.IntRange(1, 12).Draw(t, "count"), rapid.Bool().Draw(t, "allow fewer"), fmt.Sprint(len(m.leases))
	want := slices.Clone(m.nextGrant(count, allowFewer))
	got, err := m.real.Allocate(request{Count: int64(count), AllowFewer: allowFewer, LeaseID: leaseID})
	if len(want) == 0 {
		expect(t, err, rangealloc.ErrExhausted)
		return
	}
	if err != nil || !slices.Equal(values(got), want) {
		t.Fatalf("granted %+v, %v; want %v", got, err, want)
	}
	for _, id := range want {
		if m.live[id] {
			t.Fatalf("%d is live twice", id)
		}
		m.live[id] = true
	}
	m.leases[leaseID], m.open[leaseID] = want, true
	isLive := func(id int64) bool { return m.live[id] }
	m.givenBack, m.untouched = slices.DeleteFunc(m.givenBack, isLive), slices.DeleteFunc(m.untouched, isLive)
}

// release names any lease there ever was, so many are repeats or late.
func (m *denseModel) release(t *rapid.T) {
	if len(m.leases) == 0 {
		t.Skip()
	}
	leaseID := rapid.SampledFrom(slices.Sorted(maps.Keys(m.leases))).Draw(t, "lease")
	ids := m.leases[leaseID]
	firstUnused := rapid.SampledFrom(ids).Draw(t, "first unused") + rapid.SampledFrom([]int64{0, 0, 0, -1, 1}).Draw(t, "slip")
	used := slices.Index(ids, firstUnused)
	released, err := m.real.Release(leaseID, firstUnused)
	expect(t, err, invalidIf(m.open[leaseID] && used < 0))
	if want := m.open[leaseID] && used >= 0; released != want {
		t.Fatalf("released: %t, want %t", released, want)
	}
	if released {
		delete(m.open, leaseID)
		for _, id := range ids[used:] {
			delete(m.live, id)
		}
		m.givenBack = slices.Sorted(slices.Values(slices.Concat(m.givenBack, ids[used:])))
	}
}

func (m *denseModel) reset(t *rapid.T) {
	switch rapid.SampledFrom([]string{"advance", "delete", "resume"}).Draw(t, "how") {
	case "advance":
		past := rapid.Int64Range(m.real.Start, m.real.Max).Draw(t, "past")
		expect(t, m.real.Advance(past), nil)
		m.untouched = slices.DeleteFunc(m.untouched, func(id int64) bool { return id <= past })
	case "delete":
		m.real.Delete()
		expect(t, m.real.Recreate(settings{Kind: rangealloc.Dense, Increment: &m.increment, Max: n(m.real.Max), MaxRangeSize: n(12)}), nil)
	case "resume":
		m.real.Resume(0)
	}
	m.givenBack = nil
	clear(m.open)
}

func TestDenseSequenceGrantsWhatWasGivenBackFirstAndNoIDIsLiveTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end, increment := rapid.SampledFrom([]int64{150, math.MaxInt64}).Draw(t, "max"), rapid.Int64Range(1, 3).Draw(t, "increment")
		m := &denseModel{
			increment: increment, untouched: legal(end-150, end, increment),
			leases: map[string][]int64{}, open: map[string]bool{}, live: map[int64]bool{},
		}
		var err error
		m.real, err = rangealloc.New("accounts", settings{Kind: rangealloc.Dense, Start: n(end - 150), Max: &end, Increment: &increment, MaxRangeSize: n(12)})
		expect(t, err, nil)
		grant, release := leavesCopiesAlone(&m.real, m.grant), leavesCopiesAlone(&m.real, m.release)
		t.Repeat(map[string]func(*rapid.T){
			"grant": grant, "grant again": grant, "release": release, "release again": release, "release once more": release, "reset": m.reset,
			"": func(t *rapid.T) {
				expect(t, m.real.Check(), nil)
				if got := m.real.Remaining(); got != uint64(len(m.givenBack)+len(m.untouched)) {
					t.Fatalf("%d IDs remain, want %v and %v", got, m.givenBack, m.untouched)
				}
			},
		})
	})
}

func lease(t *testing.T, s *rangealloc.Sequence, leaseID any, count int64) rangealloc.Range {
	t.Helper()
	granted, err := s.Allocate(request{Count: count, LeaseID: fmt.Sprint(leaseID)})
	if err != nil {
		t.Fatal(err)
	}
	return granted
}

func wantReleased(t *testing.T, s *rangealloc.Sequence, leaseID any, firstUnused int64, want bool) {
	t.Helper()
	if got, err := s.Release(fmt.Sprint(leaseID), firstUnused); got != want || err != nil {
		t.Fatalf("lease %v: released %t, %v; want %t", leaseID, got, err, want)
	}
}

const ledgerBound = 1024

func TestPastTheBoundTheOldestLeaseIsForgotten(t *testing.T) {
	s := create(t, settings{Kind: rangealloc.Dense})
	for i := range ledgerBound + 1 {
		lease(t, &s, i, 1)
	}
	if len(s.Ledger.Leases) != ledgerBound {
		t.Errorf("%d leases are open", len(s.Ledger.Leases))
	}
	wantReleased(t, &s, 0, 1, false)
	wantReleased(t, &s, 1, 2, true)
}

func TestPastTheBoundTheSmallestPieceIsForgotten(t *testing.T) {
	s := create(t, settings{Kind: rangealloc.Dense})
	for i := range ledgerBound + 1 {
		used := cmp.Or(map[int]int64{7: 9}[i], 1)
		wantReleased(t, &s, i, lease(t, &s, i, 10).First+used, true) // no piece is large enough to be granted
	}
	pieces := s.Ledger.Pieces
	if len(pieces) != ledgerBound || slices.ContainsFunc(pieces, func(r rangealloc.Range) bool { return r.Len() != 9 }) {
		t.Errorf("%d pieces are kept, beginning with %v; want all but the piece of one", len(pieces), pieces[:10])
	}
}

func TestOnlyADenseSequenceTakesIDsBack(t *testing.T) {
	for _, kind := range []rangealloc.Kind{rangealloc.Ranged, rangealloc.Ordered, rangealloc.Snowflake} {
		s := create(t, settings{Kind: kind})
		_, err := s.Release("", 1)
		wantRefusal(t, err, rangealloc.ErrInvalid, "only a dense one")
	}
}

func TestLedgerThatCouldRepeatAnIDIsRefused(t *testing.T) {
	for _, piece := range []rangealloc.Range{
		{First: 10, Last: 12, Increment: 1}, // overlaps the lease
		{First: 15, Last: 21, Increment: 1}, // passes the range end
		{First: 11, Last: 13, Increment: 2},
		{First: 13, Last: 11, Increment: 1},
	} {
		s := create(t, settings{Kind: rangealloc.Dense})
		lease(t, &s, "kept", 10)
		wantReleased(t, &s, "returned", lease(t, &s, "returned", 10).First, true)
		s.Ledger.Pieces[0] = piece
		wantRefusal(t, s.Check(), rangealloc.ErrInvalid, "impossible")
	}
}
