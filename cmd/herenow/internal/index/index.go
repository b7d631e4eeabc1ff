// Package index knows who is where: a quadtree of the occupied places. It has no clock and no I/O.
package index

import (
	"cmp"
	"maps"
	"slices"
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
	users map[int64]*place
	// mostUsers is what the map has grown to hold. It never shrinks by itself.
	mostUsers int
}

type place struct {
	id       int64
	at       geo.Point
	visitors []visitor // by user
}

type visitor struct {
	user, until int64
	name        string
}

// New returns an empty Index.
func New() *Index { return &Index{root: cell{box: geo.World()}, users: map[int64]*place{}} }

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
	p := x.root.occupy(c.Place, c.At)
	p.visitors = slices.Insert(p.visitors, p.seek(c.User), visitor{c.User, c.Until, c.Name})
	x.users[c.User] = p
	x.mostUsers = max(x.mostUsers, len(x.users))
}

// Remove checks a user out.
func (x *Index) Remove(user int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(user)
}

func (x *Index) remove(user int64) {
	p := x.users[user]
	if p == nil {
		return
	}
	delete(x.users, user)
	i := p.seek(user)
	if p.visitors = slices.Delete(p.visitors, i, i+1); len(p.visitors) == 0 {
		x.root.vacate(p)
	}
}

// seek is where a user is, or would be, among the visitors.
func (p *place) seek(user int64) int {
	i, _ := slices.BinarySearchFunc(p.visitors, user, func(v visitor, user int64) int { return cmp.Compare(v.user, user) })
	return i
}

// Sweep frees what has expired. It takes the lock for one cell at a time, so searches go on.
func (x *Index) Sweep(now int64) {
	x.mu.RLock()
	leaves := x.root.appendLeaves(nil)
	x.mu.RUnlock()
	for _, leaf := range leaves {
		x.sweepLeaf(leaf, now) // if it has split since, the next sweep gets its places
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.root.merge()
	if len(x.users) < x.mostUsers/8 {
		x.users, x.mostUsers = maps.Collect(maps.All(x.users)), len(x.users)
	}
}

func (x *Index) sweepLeaf(leaf *cell, now int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	leaf.places = shrink(slices.DeleteFunc(leaf.places, func(p *place) bool {
		p.visitors = shrink(slices.DeleteFunc(p.visitors, func(v visitor) bool {
			if v.until <= now {
				delete(x.users, v.user)
			}
			return v.until <= now
		}))
		return len(p.visitors) == 0
	}))
}

func shrink[T any](items []T) []T {
	if len(items) < cap(items)/4 {
		return append([]T(nil), items...)
	}
	return items
}
