package rangealloc_test

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/rangealloc"
)

// span keeps a modelled sequence short enough to list.
const span = 2000

// model is a sequence as a plain list of values. It does no range arithmetic.
type model struct {
	real rangealloc.Sequence

	start, end, ceiling, increment int64 // end never passes ceiling
	rangeSize, maxRangeSize        int64
	unused                         []int64 // up to ceiling
	allocated                      int64   // the highest value granted or skipped; -1 for none
}

func newModel(t *rapid.T) *model {
	m := &model{allocated: -1}
	m.ceiling = rapid.SampledFrom([]int64{span, math.MaxInt32, math.MaxInt64}).Draw(t, "ceiling")
	m.start = m.ceiling - span + rapid.Int64Range(0, span).Draw(t, "start")
	m.end = rapid.Int64Range(m.start, m.ceiling).Draw(t, "max")
	m.increment = rapid.OneOf(rapid.Int64Range(1, 70), rapid.Int64Min(1)).Draw(t, "increment")
	m.unused = legal(m.start, m.ceiling, m.increment)
	set := m.drawSizes(t)
	set.Start, set.Max = &m.start, &m.end
	var err error
	if m.real, err = rangealloc.New("orders", set); err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *model) drawSizes(t *rapid.T) settings {
	m.rangeSize = rapid.Int64Range(1, 50).Draw(t, "range size")
	m.maxRangeSize = rapid.Int64Min(m.rangeSize).Draw(t, "max range size")
	return settings{Increment: &m.increment, RangeSize: &m.rangeSize, MaxRangeSize: &m.maxRangeSize}
}

func (m *model) drawID(t *rapid.T, label string) int64 {
	return rapid.Int64Range(m.ceiling-span, m.ceiling).Draw(t, label)
}

func (m *model) upTo(id int64) []int64 {
	count := 0
	for count < len(m.unused) && m.unused[count] <= id {
		count++
	}
	return m.unused[:count]
}

func (m *model) use(ids []int64) {
	for _, id := range ids {
		m.allocated, m.unused = id, m.unused[1:]
	}
}

func expect(t *rapid.T, err, want error) bool {
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
	return err == nil
}

func invalidIf(bad bool) error {
	if bad {
		return rangealloc.ErrInvalid
	}
	return nil
}

func (m *model) allocate(t *rapid.T) {
	req := request{
		Count:      rapid.OneOf(rapid.Int64Range(-1, 60), rapid.Int64()).Draw(t, "count"),
		AllowFewer: rapid.Bool().Draw(t, "allow fewer"),
	}
	if m.allocated >= 0 && rapid.Bool().Draw(t, "send after") {
		req.After = n(m.allocated)
	}
	count, free := cmp.Or(req.Count, m.rangeSize), m.upTo(m.end)
	want := invalidIf(count < 0 || count > m.maxRangeSize && !req.AllowFewer)
	if want == nil && (len(free) == 0 || count > int64(len(free)) && !req.AllowFewer) {
		want = rangealloc.ErrExhausted
	}
	if got, err := m.real.Allocate(req); expect(t, err, want) {
		ids := free[:min(count, m.maxRangeSize, int64(len(free)))]
		if !got.Valid() || got.Last != ids[len(ids)-1] || !slices.Equal(values(got), ids) {
			t.Fatalf("granted %+v, want %v", got, ids)
		}
		m.use(ids)
	}
}

func (m *model) showUnusedID(t *rapid.T) {
	if len(m.unused) == 0 {
		t.Skip()
	}
	_, err := m.real.Allocate(request{After: n(rapid.SampledFrom(m.unused).Draw(t, "after"))})
	expect(t, err, rangealloc.ErrRewound)
}

func (m *model) advance(t *rapid.T) {
	past := m.drawID(t, "past")
	if expect(t, m.real.Advance(past), invalidIf(past > m.end)) {
		m.use(m.upTo(past))
	}
}

func (m *model) setMax(t *rapid.T) {
	end := m.drawID(t, "max")
	if expect(t, m.real.Update(settings{Max: &end, MaxRangeSize: &m.maxRangeSize}), invalidIf(end < max(m.start, m.allocated))) {
		m.end = end
	}
}

func (m *model) setSizes(t *rapid.T) {
	expect(t, m.real.Update(m.drawSizes(t)), nil)
}

func (m *model) deleteAndCreate(t *rapid.T) {
	m.real.Delete()
	set := m.drawSizes(t)
	m.end = rapid.Int64Range(max(m.start, m.allocated), m.ceiling).Draw(t, "max")
	set.Start, set.Max = n(min(m.drawID(t, "start"), m.end)), &m.end
	expect(t, m.real.Recreate(set), nil)
	m.use(m.upTo(*set.Start - 1))
}

// resume leaves rewinds, and margins that pass the end, to the tests of Resume.
func (m *model) resume(t *rapid.T) {
	margin := rapid.IntRange(0, min(60, len(m.unused))).Draw(t, "margin")
	if m.real.Rewound != nil || margin > len(m.upTo(m.end)) {
		t.Skip()
	}
	m.real.Resume(uint64(margin))
	m.use(m.unused[:margin])
}

func (m *model) check(t *rapid.T) {
	expect(t, m.real.Check(), nil)
	free := m.upTo(m.end)
	if m.real.Deleted || m.real.Remaining() != uint64(len(free)) || len(free) > 0 && m.real.Next != uint64(free[0]) {
		t.Fatalf("%+v has %d IDs left, want %v", m.real, m.real.Remaining(), free)
	}
}

func TestSequenceBehavesLikeAListOfItsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "allocate": m.allocate, "allocate again": m.allocate, "rewind": m.showUnusedID,
			"advance": m.advance, "set max": m.setMax, "set sizes": m.setSizes, "delete and create": m.deleteAndCreate,
			"resume": m.resume,
		})
	})
}

// The list model cannot hold grants of 2^60 IDs; unbounded integers can.
func TestHugeGrantsAgreeWithUnboundedArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.Int64Min(0).Draw(t, "start")
		end := rapid.OneOf(rapid.Just[int64](math.MaxInt64), rapid.Int64Min(start)).Draw(t, "max")
		increment := rapid.Int64Min(1).Draw(t, "increment")
		s, err := rangealloc.New("orders", settings{Start: &start, Max: &end, Increment: &increment, MaxRangeSize: n(math.MaxInt64)})
		expect(t, err, nil)

		next, step, limit := big.NewInt(start), big.NewInt(increment), big.NewInt(end)
		for _, count := range rapid.SliceOfN(rapid.Int64Min(1), 1, 20).Draw(t, "counts") {
			got, err := s.Allocate(request{Count: count, AllowFewer: true})
			if next.Cmp(limit) > 0 {
				expect(t, err, rangealloc.ErrExhausted)
				continue
			}
			last := big.NewInt(count - 1)
			last.Mul(last, step).Add(last, next)
			if last.Cmp(limit) > 0 {
				overhang := new(big.Int).Sub(limit, next)
				last.Sub(limit, overhang.Mod(overhang, step))
			}
			if want := (rangealloc.Range{First: next.Int64(), Last: last.Int64(), Increment: increment}); err != nil || got != want {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
			next.Add(last, step)
		}
	})
}
