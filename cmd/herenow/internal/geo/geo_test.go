package geo

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const halfWayRound = math.Pi * EarthRadius

// degrees favours the ends of its range, and their closest neighbours.
func degrees(from, to float64) *rapid.Generator[float64] {
	return rapid.OneOf(
		rapid.SampledFrom([]float64{from, to, math.Nextafter(from, to), math.Nextafter(to, from), (from + to) / 2}),
		rapid.Float64Range(from, to),
		rapid.Map(rapid.Uint32(), func(n uint32) float64 { // the product spreads rapid's small numbers evenly
			return min(from+(to-from)*float64(n*2654435761)/math.MaxUint32, to)
		}),
	)
}

func pointIn(b Box) *rapid.Generator[Point] {
	return rapid.Custom(func(t *rapid.T) Point {
		return Point{degrees(b.South, b.North).Draw(t, "lat"), degrees(b.West, b.East).Draw(t, "lon")}
	})
}

// seenFrom is a point anywhere, or close to p, or close to its antipode.
func seenFrom(p Point) *rapid.Generator[Point] {
	around := func(lat, lon, reach float64) *rapid.Generator[Point] {
		return pointIn(Box{max(lat-reach, -90), max(lon-reach, -180), min(lat+reach, 90), min(lon+reach, 180)})
	}
	opposite := math.Remainder(p.Lon+180, 360)
	return rapid.OneOf(pointIn(World()), around(p.Lat, p.Lon, 1e-5), around(p.Lat, p.Lon, 1), around(-p.Lat, opposite, 1e-5), around(-p.Lat, opposite, 1))
}

func anyCell(t *rapid.T) Box {
	box, towards := World(), pointIn(World()).Draw(t, "towards")
	for range rapid.IntRange(0, 24).Draw(t, "depth") {
		box = box.Quarters()[box.QuarterOf(towards)]
	}
	return box
}

// byVectors shares no step with Distance, and is well conditioned at every angle.
func byVectors(a, b Point) float64 {
	unit := func(p Point) (x, y, z float64) {
		lat, lon := p.Lat*math.Pi/180, p.Lon*math.Pi/180
		return math.Cos(lat) * math.Cos(lon), math.Cos(lat) * math.Sin(lon), math.Sin(lat)
	}
	ax, ay, az := unit(a)
	bx, by, bz := unit(b)
	cross := math.Hypot(math.Hypot(ay*bz-az*by, az*bx-ax*bz), ax*by-ay*bx)
	return 6_371_008.8 * math.Atan2(cross, ax*bx+ay*by+az*bz)
}

func TestDistanceIsTheAngleBetweenVectorsEitherWayRound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := pointIn(World()).Draw(t, "a")
		for _, b := range rapid.SliceOfN(seenFrom(a), 50, 50).Draw(t, "others") {
			got, want, tolerance := Distance(a, b), byVectors(a, b), 1e-4
			if want > halfWayRound-10_000 {
				tolerance = slack / 2.0
			}
			if !(math.Abs(got-want) <= tolerance) || math.Abs(got-Distance(b, a)) > tolerance {
				t.Fatalf("%v to %v is %v, and back %v; want %v", a, b, got, Distance(b, a), want)
			}
		}
	})
}

func TestKnownDistances(t *testing.T) {
	for name, c := range map[string]struct {
		a, b         Point
		want, within float64
	}{
		"a degree of the equator": {Point{0, 179.5}, Point{0, -179.5}, 111_195.08, 0.01},
		"the equator to a pole":   {Point{0, 33}, Point{90, -71}, 10_007_557.22, 0.01},
		"pole to pole":            {Point{-90, 0}, Point{90, 0}, 20_015_114.44, 0.01},
		"over a pole":             {Point{89, 10}, Point{89, -170}, 222_390.16, 0.01},
		"London to Paris":         {Point{51.5074, -0.1278}, Point{48.8566, 2.3522}, 343_500, 100},
		"two names of a pole":     {Point{-90, 0}, Point{-90, 120}, 0, 0},
		"longitudes 180 and -180": {Point{12.3, 180}, Point{12.3, -180}, 0, 0},
		"a point and itself":      {Point{47.37, 8.54}, Point{47.37, 8.54}, 0, 0},
	} {
		if got := Distance(c.a, c.b); !(math.Abs(got-c.want) <= c.within) {
			t.Errorf("%s is %v, want %v", name, got, c.want)
		}
	}
}

func TestEveryPointOfABoxIsBetweenNearestAndFarthest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := anyCell(t)
		inside := rapid.SliceOfN(pointIn(box), 30, 30).Draw(t, "inside")
		for _, from := range rapid.SliceOfN(seenFrom(inside[0]), 30, 30).Draw(t, "from") {
			for _, p := range inside {
				if d := Distance(from, p); !(box.Nearest(from) < d && d < box.Farthest(from)) {
					t.Fatalf("%v to %v is %v, outside %v to %v for %v", from, p, d, box.Nearest(from), box.Farthest(from), box)
				}
			}
		}
	})
}

// Loose bounds would give right answers, from a scan of the whole tree.
func TestBoundsAreNoWiderThanTheBox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := anyCell(t)
		across := (box.North - box.South + box.East - box.West) * MetresPerDegree
		from := seenFrom(box.centre()).Draw(t, "from")
		if width := box.Farthest(from) - box.Nearest(from); width > across+3*slack {
			t.Fatalf("the bounds of %v from %v are %v apart, want at most %v", box, from, width, across)
		}
	})
}

func TestAPointIsInsideItsQuarter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := anyCell(t)
		p := pointIn(box).Draw(t, "p")
		if q := box.Quarters()[box.QuarterOf(p)]; p.Lat < q.South || p.Lat > q.North || p.Lon < q.West || p.Lon > q.East {
			t.Fatalf("%v is outside %v", p, q)
		}
	})
}

func TestParsePointTakesOnlyDecimalDegreesAndNamesTheField(t *testing.T) {
	if p, err := ParsePoint("-90", "+1.8e2"); err != nil || p != (Point{-90, 180}) {
		t.Errorf("got %v, %v", p, err)
	}
	for _, text := range []string{"", "-180.0001", "NaN", "Inf", "0x10", "1_0", "1e999", "north"} {
		if _, err := ParsePoint(text, "0"); err == nil || !strings.HasPrefix(err.Error(), "lat") {
			t.Errorf("lat %q: %v", text, err)
		}
		if _, err := ParsePoint("0", text); err == nil || !strings.HasPrefix(err.Error(), "lon") {
			t.Errorf("lon %q: %v", text, err)
		}
	}
}
