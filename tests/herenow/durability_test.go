package herenow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// walker is a user who checks in at each place of a route in turn.
type walker struct {
	user         string
	acknowledged atomic.Int64
}

// walk goes on until a check-in fails.
func (w *walker) walk(c servicetest.Client, route []string) {
	for tryCheckIn(c, w.user, w.stop(route, 1)) == nil {
		w.acknowledged.Add(1)
	}
}

// stop is the place that many steps after the last that was acknowledged.
func (w *walker) stop(route []string, ahead int) string {
	return route[(int(w.acknowledged.Load())+ahead)%len(route)]
}

func TestSIGKILLUnderLoadLosesNoAcknowledgedCheckIn(t *testing.T) {
	s := newSite(t)
	i := s.Start()
	route, walkers := make([]string, 30), make([]*walker, 8)
	for n := range route {
		route[n] = addPlace(i.Client, "Stop", float64(n), 0)
	}
	for n := range walkers {
		walkers[n] = &walker{user: addUser(i.Client, "walker")}
	}

	for range 2 {
		var load sync.WaitGroup
		for _, w := range walkers {
			w.acknowledged.Store(0)
			load.Go(func() { w.walk(i.Client, route) })
		}
		s.Await(func() error {
			if n := slices.IndexFunc(walkers, func(w *walker) bool { return w.acknowledged.Load() < 15 }); n >= 0 {
				return fmt.Errorf("walker %d has too few check-ins", n)
			}
			return nil
		})
		s.Must(i.Kill())
		load.Wait()
		if servicetest.Shared {
			s.Postgres.Kill()
			s.Postgres.Start()
		}

		i = s.Start()
		found := map[string]string{}
		for _, user := range search(i.Client, wholeEarth) {
			found[user.ID] = user.PlaceID
		}
		for _, w := range walkers {
			// The one that had no answer may have been made too.
			allowed := []string{w.stop(route, 0), w.stop(route, 1)}
			if at := locationOf(i.Client, w.user).PlaceID; !slices.Contains(allowed, at) || found[w.user] != at {
				t.Errorf("user %s is at %s and found at %q, want one of %v for both", w.user, at, found[w.user], allowed)
			}
		}
	}
}

func TestErasedIDIsNotGivenAgainEvenIfTheAllocatorIsLost(t *testing.T) {
	s := newSite(t)
	i := s.Start()
	place := addPlace(i.Client, "Park", 1, 1)
	kept, erased := addVisitor(i.Client, place), addVisitor(i.Client, place)
	eraseUser(i.Client, erased)
	s.Must(i.Terminate(s.Ctx))

	if servicetest.Shared {
		i = s.Start("--allot", s.StartAllot().Endpoints()[0])
	} else {
		s.Must(os.Rename(filepath.Join(s.Dir, "allot"), filepath.Join(s.Dir, "lost")))
		i = s.Start()
	}

	last, err := strconv.Atoi(erased)
	s.Must(err)
	if next := addUser(i.Client, "newcomer"); next != strconv.Itoa(last+1) {
		t.Errorf("the user after the erased %s is %s", erased, next)
	}
	if next := addPlace(i.Client, "Café", 2, 2); next == place {
		t.Errorf("two places have the ID %s", place)
	}
	s.Must(finds(i.Client, wholeEarth, kept))
}
