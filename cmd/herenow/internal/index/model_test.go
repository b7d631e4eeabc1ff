package index

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/cmd/herenow/internal/geo"
)

// everywhere is a radius longer than any distance.
const everywhere = 50_000_000

// model is each user's check-in, with no tree.
type model map[int64]CheckIn

func (m model) scan(q Query) (hits []Hit) {
	for _, c := range m {
		if d := geo.Distance(q.From, c.At); d <= q.Radius && c.Until > q.Now {
			hits = append(hits, Hit{Position{d, c.Place, c.User}, c.Name, c.At})
		}
	}
	slices.SortFunc(hits, inHitOrder)
	return hits
}

func inHitOrder(a, b Hit) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.Place, b.Place), cmp.Compare(a.User, b.User))
}

func wantPages(t rapid.TB, x *Index, q Query, want []Hit) {
	t.Helper()
	for read := 0; ; read += q.Limit {
		got, page := x.Search(q), want[read:min(read+q.Limit, len(want))]
		if !slices.Equal(got, page) {
			same := 0
			for same < min(len(got), len(page)) && got[same] == page[same] {
				same++
			}
			t.Fatalf("%+v: from hit %d, got %v, want %v", q, read+same, got[same:min(same+3, len(got))], page[same:min(same+3, len(page))])
		}
		if len(got) < q.Limit {
			return
		}
		q.After = got[len(got)-1].Position
	}
}

// landmarks are the poles, longitude 180, corners of cells, and one ordinary city.
var landmarks = []geo.Point{
	{Lat: 90}, {Lat: -90, Lon: 120}, {Lat: 89.99, Lon: -180}, {Lon: 180}, {Lat: -16.7, Lon: -180},
	{}, {Lat: 45, Lon: 90}, {Lat: -22.5, Lon: -11.25}, {Lat: 47.37, Lon: 8.54},
}

// town is where places cluster, up to spread degrees from a centre.
type town struct {
	centre geo.Point
	spread float64
}

var towns = rapid.Custom(func(t *rapid.T) town {
	return town{rapid.SampledFrom(landmarks).Draw(t, "centre"), rapid.SampledFrom([]float64{0.01, 1e-5, 2, 0, 90}).Draw(t, "spread")}
})

// point is often on a coarse grid, which makes ties and lies on the edges of cells.
func (w town) point(random *rand.Rand) geo.Point {
	offset := func() float64 {
		if random.IntN(3) == 0 {
			return w.spread * float64(random.IntN(5)-2) / 2
		}
		return w.spread * (2*random.Float64() - 1)
	}
	return geo.Point{Lat: max(-90, min(w.centre.Lat+offset(), 90)), Lon: math.Remainder(w.centre.Lon+2*offset(), 360)}
}

// history does the same to an Index and a model. Rapid draws its steps, and a seed their
// details, since drawing thousands of points one by one is too slow.
type history struct {
	index  *Index
	model  model
	random *rand.Rand
	places []geo.Point
	now    int64
}

const historyUsers, historyPlaces = 2500, 3000

func (h *history) arrive(count int) {
	for range count {
		user, place := 1+h.random.Int64N(historyUsers), h.random.IntN(len(h.places))
		c := CheckIn{User: user, Place: int64(place + 1), Name: strconv.Itoa(h.random.Int()), At: h.places[place], Until: h.now + 1 + h.random.Int64N(10)}
		h.index.Put(c)
		h.model[user] = c
	}
}

func (h *history) leave(count int) {
	for range count {
		user := 1 + h.random.Int64N(historyUsers)
		h.index.Remove(user)
		delete(h.model, user)
	}
}

func (h *history) sweep() {
	h.index.Sweep(h.now)
	maps.DeleteFunc(h.model, func(_ int64, c CheckIn) bool { return c.Until <= h.now })
}

func (h *history) check(t *rapid.T) {
	if h.index.Len() != len(h.model) {
		t.Fatalf("Len is %d, want %d", h.index.Len(), len(h.model))
	}
	anyPlace := func() geo.Point { return h.places[h.random.IntN(len(h.places))] }
	p := anyPlace()
	antipode := geo.Point{Lat: -p.Lat, Lon: math.Remainder(p.Lon+180, 360)}
	for _, from := range []geo.Point{p, antipode, town{landmarks[h.random.IntN(len(landmarks))], 40}.point(h.random)} {
		reach := geo.Distance(from, anyPlace()) // puts a place right on the rim
		radii := []float64{0, reach, reach, math.Nextafter(reach, 0), everywhere}
		q := Query{From: from, Radius: radii[h.random.IntN(len(radii))], Now: h.now}
		want := h.model.scan(q)
		q.Limit = 1 + len(want)/(1+h.random.IntN(6))
		wantPages(t, h.index, q, want)
	}
}

func TestEveryPageEqualsAScanThroughAnyHistory(t *testing.T) {
	var histories, splits, merges int
	rapid.Check(t, func(t *rapid.T) {
		histories++
		h := &history{index: New(), model: model{}, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		settled := rapid.SliceOfN(towns, 1, 3).Draw(t, "towns")
		for i := range historyPlaces {
			h.places = append(h.places, settled[i%len(settled)].point(h.random))
		}
		h.arrive(1500)
		h.check(t)
		if leaves(h.index) > 1 {
			splits++
		}
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"expire and sweep", "arrive", "expire", "leave"}), 4, 8).Draw(t, "steps") {
			before, tenths := leaves(h.index), 1+h.random.IntN(10)
			switch step {
			case "arrive":
				h.arrive(200 * tenths)
			case "leave":
				h.leave(300 * tenths)
			case "expire":
				h.now += int64(tenths / 2)
			default:
				h.now += int64(tenths - 1)
				h.sweep()
			}
			if leaves(h.index) < before {
				merges++
			}
			h.check(t)
		}
	})
	if histories >= 100 && min(splits, merges) < histories/4 {
		t.Errorf("%d histories split %d times and merged %d times: too few to test the tree", histories, splits, merges)
	}
}

func leaves(x *Index) int { return len(x.root.appendLeaves(nil)) }
