package cache

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/maypok86/otter/v2"
)

const (
	minFilterCodes = 100_000
	falsePositives = 0.01
	maxNegatives   = 10_000
	negativeLife   = 5 * time.Second
)

// absent knows of codes that no link has, which only the store's one writer can. A Bloom
// filter rules out nearly all, and short entries those that it lets through. A nil one knows none.
type absent struct {
	mu sync.RWMutex
	// filter is nil until it is built. next is the one that is being built.
	filter, next *bloom.BloomFilter
	// room is how many more codes the filter was sized for.
	room int
	// negatives are true once the store has said so, and false while it is being asked.
	negatives *otter.Cache[string, *atomic.Bool]
}

func newAbsent() *absent {
	return &absent{negatives: otter.Must(&otter.Options[string, *atomic.Bool]{
		MaximumSize: maxNegatives, ExpiryCalculator: otter.ExpiryWriting[string, *atomic.Bool](negativeLife),
	})}
}

func (a *absent) has(code string) bool {
	if a == nil {
		return false
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.filter != nil && !a.filter.TestString(code) {
		return true
	}
	negative, found := a.negatives.GetIfPresent(code)
	return found && negative.Load()
}

// watch comes before a read of the store, and note after one that found nothing. A link
// that is made between the two undoes the watch.
func (a *absent) watch(code string) (note func()) {
	if a == nil {
		return func() {}
	}
	negative := new(atomic.Bool)
	a.negatives.Set(code, negative)
	return func() { negative.Store(true) }
}

// remove comes after a link's commit. So a rebuild either reads the code, or is told of it here.
func (a *absent) remove(code string) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.filter == nil || !a.filter.TestString(code) { // a reused code takes no more room
		a.room--
	}
	for _, filter := range []*bloom.BloomFilter{a.filter, a.next} {
		if filter != nil {
			filter.AddString(code)
		}
	}
	a.negatives.Invalidate(code)
}

func (a *absent) rebuildIfFull(ctx context.Context, s Store) error {
	var room int
	a.locked(func() { room = a.room })
	if room > 0 {
		return nil
	}
	count, err := s.Count(ctx)
	if err != nil {
		return err
	}
	size := max(2*count, minFilterCodes)
	next := bloom.NewWithEstimates(size, falsePositives)
	a.locked(func() { a.next = next })
	err = s.Codes(ctx, func(code string) { a.locked(func() { next.AddString(code) }) })
	a.locked(func() {
		if a.next = nil; err == nil {
			a.filter, a.room = next, int(size-count)
		}
	})
	return err
}

func (a *absent) locked(work func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	work()
}
