package rangealloc_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/rangealloc"
)

// small has four workers, and 1,024 ticks of 10 ms from the start of Unix time.
var small = rangealloc.Layout{TimeBits: 10, WorkerBits: 2, SequenceBits: 1, TickMillis: 10}

// pooled has that many workers, and windows of 10 ticks.
func pooled(workers int) settings {
	return settings{Kind: rangealloc.Snowflake, Layout: &small, Workers: &rangealloc.Workers{Last: workers - 1}, Window: new(100 * time.Millisecond)}
}

// holder is a caller, with all that it was ever told it may stamp.
type holder struct {
	rangealloc.Window
	closed bool
}

// poolModel knows nothing of holds. It only believes what the holders were told.
type poolModel struct {
	real    rangealloc.Sequence
	now     time.Time
	holders []*holder
}

func (m *poolModel) moveClock(t *rapid.T) {
	near := m.now.UnixMilli()
	m.now = time.UnixMilli(rapid.OneOf(rapid.Int64Range(near-120, near+120), rapid.Int64Range(-100, 10_400)).Draw(t, "now"))
}

func (m *poolModel) windowEnd() int64 {
	return min((m.now.UnixMilli()+m.real.Pool.WindowMillis)/small.TickMillis-1, small.LastTick())
}

func (m *poolModel) lease(t *rapid.T) {
	count, block := rapid.IntRange(1, 3).Draw(t, "count"), m.real.Pool.Workers
	got, err := m.real.LeaseWorkers(fmt.Sprint("lease ", len(m.holders)), count, m.now)
	if errors.Is(err, rangealloc.ErrNoWorker) && m.idleWorkers() >= count {
		t.Fatalf("%v, though %d are idle", err, m.idleWorkers())
	} else if err != nil {
		return
	}
	if len(got.Workers) != count || !slices.IsSorted(got.Workers) || got.Workers[0] < block.First || got.Workers[count-1] > block.Last ||
		got.FirstTick < small.TickAt(m.now) || got.FirstTick > got.LastTick || got.LastTick != m.windowEnd() {
		t.Fatalf("granted %+v at tick %d from %+v", got, small.TickAt(m.now), block)
	}
	m.holders = append(m.holders, &holder{Window: got})
}

func (m *poolModel) idleWorkers() (count int) {
	for worker := m.real.Pool.Workers.First; worker <= m.real.Pool.Workers.Last; worker++ {
		if !slices.ContainsFunc(m.holders, func(h *holder) bool { return slices.Contains(h.Workers, worker) && h.LastTick >= small.TickAt(m.now) }) {
			count++
		}
	}
	return count
}

func (m *poolModel) drawHolder(t *rapid.T) *holder {
	if len(m.holders) == 0 {
		t.Skip()
	}
	return m.holders[len(m.holders)-1-rapid.IntRange(0, len(m.holders)-1).Draw(t, "holder")]
}

func (m *poolModel) renew(t *rapid.T) {
	h := m.drawHolder(t)
	got, err := m.real.RenewWorkers(h.LeaseID, len(h.Workers), m.now)
	if err != nil {
		return
	}
	if h.closed || !slices.Equal(got.Workers, h.Workers) || got.FirstTick != h.FirstTick || got.LastTick != max(h.LastTick, m.windowEnd()) {
		t.Fatalf("%+v was renewed as %+v", h, got)
	}
	h.Window = got
}

func (m *poolModel) release(t *rapid.T) {
	h := m.drawHolder(t)
	lastTick := rapid.Int64Range(-2, h.LastTick+1).Draw(t, "last tick")
	released, _ := m.real.ReleaseWorkers(h.LeaseID, lastTick)
	if released && (h.closed || lastTick > h.LastTick) {
		t.Fatalf("%+v was released at tick %d", h, lastTick)
	}
	if released {
		h.closed, h.LastTick = true, max(lastTick, h.FirstTick-1)
	}
}

func (m *poolModel) reconfigure(t *rapid.T) {
	set := pooled(rapid.IntRange(1, 4).Draw(t, "workers"))
	set.Workers.First = rapid.IntRange(0, set.Workers.Last).Draw(t, "first worker")
	set.Window = new(time.Duration(rapid.IntRange(100, 400).Draw(t, "window")) * time.Millisecond)
	switch rapid.SampledFrom([]string{"set", "delete", "restore"}).Draw(t, "how") {
	case "set":
		expect(t, m.real.Update(set), nil)
	case "delete":
		m.real.Delete()
		expect(t, m.real.Recreate(set), nil)
	case "restore":
		m.real.EndLeases()
		for _, h := range m.holders {
			h.closed = true
		}
	}
}

func (m *poolModel) check(t *rapid.T) {
	expect(t, m.real.Check(), nil)
	owners := map[[2]int64]*holder{}
	for _, h := range m.holders {
		for _, worker := range h.Workers {
			for tick := h.FirstTick; tick <= h.LastTick; tick++ {
				slot := [2]int64{int64(worker), tick}
				if owners[slot] != nil {
					t.Fatalf("%+v overlaps %+v", h, owners[slot])
				}
				owners[slot] = h
			}
		}
	}
}

func TestWindowsOfOneWorkerNeverOverlapWhateverTheClockSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &poolModel{now: time.UnixMilli(500)}
		var err error
		m.real, err = rangealloc.New("posts", pooled(3))
		expect(t, err, nil)
		steps := map[string]func(*rapid.T){
			"": m.check, "clock": m.moveClock, "lease": m.lease, "lease again": m.lease, "renew": m.renew, "release": m.release, "reconfigure": m.reconfigure,
		}
		for name, step := range steps {
			steps[name] = leavesCopiesAlone(&m.real, step)
		}
		t.Repeat(steps)
	})
}

func wantWindow(t *testing.T, s *rangealloc.Sequence, leaseID string, tick int64, worker int, firstTick int64) {
	t.Helper()
	got, err := s.LeaseWorkers(leaseID, 1, small.TimeOf(tick))
	if err != nil || got.Workers[0] != worker || got.FirstTick != firstTick || got.LastTick != tick+9 {
		t.Fatalf("at tick %d: got %+v, %v; want worker %d from tick %d", tick, got, err, worker, firstTick)
	}
}

func TestWorkerIsFreeAfterACleanCloseOrElseWhenItsWindowEnds(t *testing.T) {
	s := create(t, pooled(1))
	wantWindow(t, &s, "crashes", 100, 0, 100)
	_, err := s.LeaseWorkers("early", 1, small.TimeOf(109))
	wantRefusal(t, err, rangealloc.ErrNoWorker, "widen --workers")
	wantWindow(t, &s, "closes", 110, 0, 110)
	_, err = s.RenewWorkers("crashes", 1, small.TimeOf(110))
	wantRefusal(t, err, rangealloc.ErrLeaseLost, "take a new one")

	for _, want := range []bool{true, false} {
		if released, err := s.ReleaseWorkers("closes", 113); released != want || err != nil || s.Pool.InUse(small.TimeOf(111)) != 0 {
			t.Errorf("released: %t, %v; want %t", released, err, want)
		}
	}
	wantWindow(t, &s, "follows", 111, 0, 114)
}

func TestLeaseIsRenewedWholeOrNotAtAll(t *testing.T) {
	s := create(t, pooled(2))
	if _, err := s.LeaseWorkers("both", 2, small.TimeOf(100)); err != nil {
		t.Fatal(err)
	}
	if got, err := s.RenewWorkers("both", 2, small.TimeOf(500)); err != nil || got.LastTick != 509 {
		t.Errorf("a lease that had ended, but that nobody took: got %+v, %v", got, err)
	}
	if err := s.Update(pooled(1)); err != nil {
		t.Fatal(err)
	}
	for count := range 3 {
		_, err := s.RenewWorkers("both", count, small.TimeOf(505))
		wantRefusal(t, err, rangealloc.ErrLeaseLost, "no longer holds")
	}
}

func TestWindowFarAheadHoldsBackOnlyItsOwnWorker(t *testing.T) {
	s := create(t, pooled(2))
	wantWindow(t, &s, "wrong clock", 900, 0, 900)
	s.EndLeases()
	s.HoldBack(small.TimeOf(100))
	_, err := s.LeaseWorkers("early", 1, small.TimeOf(110))
	wantRefusal(t, err, rangealloc.ErrNotReady, "is waiting until")
	wantWindow(t, &s, "in time", 111, 1, 111)
}

func TestLastWindowEndsWithTheLayout(t *testing.T) {
	s := create(t, pooled(2))
	if got, err := s.LeaseWorkers("last", 1, small.TimeOf(1020)); err != nil || got.LastTick != 1023 {
		t.Errorf("got %+v, %v; want a window up to tick 1023", got, err)
	}
	_, err := s.LeaseWorkers("late", 1, small.End())
	wantRefusal(t, err, rangealloc.ErrExhausted, "ran out")
	_, err = s.RenewWorkers("last", 1, small.End())
	wantRefusal(t, err, rangealloc.ErrExhausted, "ran out")
}

func TestSnowflakeDefaults(t *testing.T) {
	pool := create(t, settings{Kind: rangealloc.Snowflake}).Pool
	if got := fmt.Sprint(pool.Layout, pool.Workers, pool.WindowMillis); got != "41,10,12 bits, 1ms ticks from 2026-01-01T00:00:00Z {0 1023} 60000" {
		t.Errorf("got %s", got)
	}
}

func TestSnowflakeSettingsThatCannotWorkAreRefused(t *testing.T) {
	for text, set := range map[string]settings{
		"no start":          {Start: n(5)},
		"at most 63 bits":   {Layout: &rangealloc.Layout{TimeBits: 42, WorkerBits: 10, SequenceBits: 12, TickMillis: 1}},
		"0 to 16 of worker": {Layout: &rangealloc.Layout{TimeBits: 30, WorkerBits: 17, TickMillis: 1}},
		"a tick lasts":      {Layout: &rangealloc.Layout{TimeBits: 41}},
		"the epoch":         {Layout: &rangealloc.Layout{TimeBits: 41, TickMillis: 1, EpochMillis: -1}},
		"but not created":   {Layout: new(named(t, "sonyflake"))},
		"0-1024 are not":    {Workers: &rangealloc.Workers{Last: 1024}},
		"2-1 are not":       {Workers: &rangealloc.Workers{First: 2, Last: 1}},
		"not 99ms":          {Window: new(99 * time.Millisecond)},
		"not 3600001ms":     {Window: new(time.Hour + time.Millisecond)},
	} {
		set.Kind = rangealloc.Snowflake
		_, err := rangealloc.New("posts", set)
		wantRefusal(t, err, rangealloc.ErrInvalid, text)
	}
}

func TestSnowflakeSequenceAndCounterRefuseEachOthersCalls(t *testing.T) {
	s, counter := create(t, pooled(1)), used(t)
	_, err := s.Allocate(request{})
	wantRefusal(t, err, rangealloc.ErrInvalid, "has no ranges")
	wantRefusal(t, s.Advance(5), rangealloc.ErrInvalid, "only time")
	wantRefusal(t, s.Recreate(settings{Kind: rangealloc.Snowflake}), rangealloc.ErrInvalid, "a layout never changes")
	_, err = counter.LeaseWorkers("lease", 1, small.TimeOf(1))
	wantRefusal(t, err, rangealloc.ErrInvalid, "only a snowflake one")
	wantRefusal(t, counter.Update(settings{Window: new(time.Minute)}), rangealloc.ErrInvalid, "only a snowflake sequence")
}
