package clicks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/allot-ids/allot/cmd/shortener/internal/store"
)

const (
	secondsPerHour = 3600
	maxReferrers   = 100
	// maxTallied bounds the memory that made-up referrers can take.
	maxTallied   = 50_000
	statsTimeout = 20 * time.Second
)

// Stats sum up a link's visits. Days and hours are in UTC, and every breakdown adds up to Clicks.
type Stats struct {
	Clicks     int64            `json:"clicks"`
	Bots       int64            `json:"bots"`
	ByDay      map[string]int64 `json:"byDay"`
	ByHour     [24]int64        `json:"byHour"`
	ByReferrer map[string]int64 `json:"byReferrer"`
	ByBrowser  map[string]int64 `json:"byBrowser"`
	ByDevice   map[string]int64 `json:"byDevice"`
	ByCountry  map[string]int64 `json:"byCountry"`
}

// Sum reads the Stats of a link since a time.
func Sum(ctx context.Context, from store.Store, code string, since time.Time) (Stats, error) {
	ctx, cancel := context.WithTimeout(ctx, statsTimeout)
	defer cancel()
	s := Stats{ByDay: map[string]int64{}, ByReferrer: map[string]int64{}, ByBrowser: map[string]int64{}, ByDevice: map[string]int64{}, ByCountry: map[string]int64{}}
	if err := from.Visits(ctx, code, since.Unix()/secondsPerHour, s.add); err != nil {
		return Stats{}, err
	}
	referrers := slices.SortedFunc(maps.Keys(s.ByReferrer), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.ByReferrer[b], s.ByReferrer[a]), cmp.Compare(a, b))
	})
	var others int64
	for _, rare := range referrers[min(maxReferrers, len(referrers)):] {
		others += s.ByReferrer[rare]
		delete(s.ByReferrer, rare)
	}
	if others > 0 {
		s.ByReferrer["other"] += others
	}
	return s, nil
}

func (s *Stats) add(n store.Count) {
	if n.Device == store.Bot {
		s.Bots += n.Visits
		return
	}
	s.Clicks += n.Visits
	s.ByDay[time.Unix(n.Hour*secondsPerHour, 0).UTC().Format(time.DateOnly)] += n.Visits
	s.ByHour[n.Hour%24] += n.Visits
	if len(s.ByReferrer) >= maxTallied && s.ByReferrer[n.Referrer] == 0 && n.Referrer != "" {
		n.Referrer = "other"
	}
	s.ByReferrer[cmp.Or(n.Referrer, "direct")] += n.Visits
	s.ByBrowser[cmp.Or(n.Browser, "unknown")] += n.Visits
	s.ByDevice[cmp.Or(n.Device, "unknown")] += n.Visits
	s.ByCountry[cmp.Or(n.Country, "unknown")] += n.Visits
}
