package index

import (
	"cmp"
	"slices"

	"github.com/allot-ids/allot/cmd/herenow/internal/geo"
)

const (
	splitAt = 500
	// A cell this deep is about a metre across. It does not split, since its places may all be at one point.
	maxDepth = 24
)

// cell is a leaf, which has places, or has quarters.
type cell struct {
	box      geo.Box
	depth    int
	quarters *[4]cell
	places   []*place // by latitude and then ID, so a search reads only its own band
}

func (c *cell) leafOf(at geo.Point) *cell {
	for c.quarters != nil {
		c = &c.quarters[c.box.QuarterOf(at)]
	}
	return c
}

func (c *cell) seek(lat float64, id int64) (int, bool) {
	return slices.BinarySearchFunc(c.places, &place{id: id, at: geo.Point{Lat: lat}}, inLeafOrder)
}

func inLeafOrder(a, b *place) int {
	return cmp.Or(cmp.Compare(a.at.Lat, b.at.Lat), cmp.Compare(a.id, b.id))
}

// occupy finds a place in the tree, or adds it.
func (c *cell) occupy(id int64, at geo.Point) *place {
	leaf := c.leafOf(at)
	i, found := leaf.seek(at.Lat, id)
	if found {
		return leaf.places[i]
	}
	p := &place{id: id, at: at}
	leaf.places = slices.Insert(leaf.places, i, p)
	leaf.splitIfFull()
	return p
}

func (c *cell) vacate(p *place) {
	leaf := c.leafOf(p.at)
	i, _ := leaf.seek(p.at.Lat, p.id)
	leaf.places = slices.Delete(leaf.places, i, i+1)
}

func (c *cell) splitIfFull() {
	if len(c.places) < splitAt || c.depth == maxDepth {
		return
	}
	c.quarters = new([4]cell)
	for _, p := range c.places {
		quarter := &c.quarters[c.box.QuarterOf(p.at)]
		quarter.places = append(quarter.places, p)
	}
	c.places = nil
	for i, box := range c.box.Quarters() {
		c.quarters[i].box, c.quarters[i].depth = box, c.depth+1
		c.quarters[i].splitIfFull()
	}
}

// merge undoes the splits of cells that are down to half, and returns the number of places.
func (c *cell) merge() (places int) {
	if c.quarters == nil {
		return len(c.places)
	}
	for i := range c.quarters {
		places += c.quarters[i].merge()
	}
	if places < splitAt/2 {
		for i := range c.quarters {
			c.places = append(c.places, c.quarters[i].places...)
			c.quarters[i].places = nil
		}
		c.quarters = nil
		slices.SortFunc(c.places, inLeafOrder)
	}
	return places
}

func (c *cell) appendLeaves(leaves []*cell) []*cell {
	if c.quarters == nil {
		return append(leaves, c)
	}
	for i := range c.quarters {
		leaves = c.quarters[i].appendLeaves(leaves)
	}
	return leaves
}
