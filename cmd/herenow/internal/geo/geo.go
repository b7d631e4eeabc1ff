// Package geo measures distances on a sphere the size of the Earth.
package geo

import (
	"math"
	"regexp"
	"strconv"

	"github.com/allot-ids/allot/cmd/internal/web"
)

const (
	// EarthRadius is the mean one, in metres.
	EarthRadius = 6_371_008.8
	// MetresPerDegree is along a meridian.
	MetresPerDegree = EarthRadius * radiansPerDegree

	radiansPerDegree = math.Pi / 180
)

// Point is in degrees.
type Point struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// decimal leaves out what else ParseFloat takes: NaN, infinities and hexadecimal.
var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// ParseNumber reads a decimal number.
func ParseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimal.MatchString(text)
}

// ParsePoint names the field that is wrong.
func ParsePoint(lat, lon string) (p Point, err error) {
	if p.Lat, err = parseDegrees("lat", lat, 90); err == nil {
		p.Lon, err = parseDegrees("lon", lon, 180)
	}
	return p, err
}

func parseDegrees(field, text string, most float64) (float64, error) {
	degrees, ok := ParseNumber(text)
	switch {
	case text == "":
		return 0, web.Invalid(field, "is required")
	case !ok || math.Abs(degrees) > most:
		return 0, web.Invalid(field, "must be a number from %g to %g, not %.40q", -most, most, text)
	}
	return degrees, nil
}

// Distance is the great-circle one, in metres. It is exactly 0 between two names of one
// spot: longitudes 180 and -180, or any two at a pole.
func Distance(a, b Point) float64 {
	northward, eastward := sin((b.Lat-a.Lat)/2), sin(between(a.Lon, b.Lon)/2)
	haversine := min(northward*northward+cos(a.Lat)*cos(b.Lat)*eastward*eastward, 1)
	return 2 * EarthRadius * math.Asin(math.Sqrt(haversine))
}

// between is the shorter way from one longitude to another, from 0 to 180.
func between(a, b float64) float64 {
	apart := math.Abs(a - b)
	return min(apart, 360-apart)
}

func sin(degrees float64) float64 { return math.Sin(degrees * radiansPerDegree) }

// cos is exactly 0 at 90 degrees, which math.Cos is not.
func cos(degrees float64) float64 { return sin(90 - math.Abs(degrees)) }
