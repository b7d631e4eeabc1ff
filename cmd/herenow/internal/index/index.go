// Package index knows who is where: a quadtree of the occupied places. It has no clock and no I/O.
package index

import (
	"maps"
	"sync"

	"github.com/allot-ids/allot/cmd/herenow/internal/geo"
)

// CheckIn puts a user at a place, before a time.
type CheckIn struct {
	User, Place int64
	Name        string
	// At is always the same for one place.
	At    geo.Point
	Until int64
}

// Index is safe for concurrent use.
type Index struct {
	mu    sync.RWMutex
	root  cell
	users map[int64]geo.Point
	// mostUsers is what the map has grown to hold. It never shrinks by itself.
	mostUsers int
}

// New returns an empty Index.
func New() *Index { return &Index{root: cell{box: geo.World()}, users: map[int64]geo.Point{}} }

// Len counts the check-ins, with those that have expired since the last Sweep.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.users)
}

// Put replaces a user's check-in.
func (x *Index) Put(c CheckIn) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(c.User)
	home := x.root.leafOf(c.At)
	home.insert(entry{at: c.At, place: c.Place, user: c.User, until: c.Until}, []byte(c.Name))
	home.splitIfFull()
	x.users[c.User] = c.At
	x.mostUsers = max(x.mostUsers, len(x.users))
}

// Remove checks a user out.
func (x *Index) Remove(user int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(user)
}

func (x *Index) remove(user int64) {
	if at, found := x.users[user]; found {
		delete(x.users, user)
		x.root.leafOf(at).remove(user, at.Lat)
	}
}

// Sweep frees what has expired. It takes the lock for one cell at a time, so searches go on.
func (x *Index) Sweep(now int64) {
	x.mu.RLock()
	leaves := x.root.appendLeaves(nil)
	x.mu.RUnlock()
	for _, c := range leaves { // if one has split since, the next sweep gets its places
		x.mu.Lock()
		c.sweep(now, func(user int64) { delete(x.users, user) })
		x.mu.Unlock()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.root.merge()
	if len(x.users) < x.mostUsers/8 {
		x.users, x.mostUsers = maps.Collect(maps.All(x.users)), len(x.users)
	}
}
