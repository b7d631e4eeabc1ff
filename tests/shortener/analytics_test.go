package shortener_test

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

const (
	firefoxOnLinux = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"
	safariOnPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
)

type clickStats struct {
	Clicks, Bots                                      int
	ByHour                                            [24]int
	ByDay, ByReferrer, ByBrowser, ByDevice, ByCountry map[string]int
}

func awaitClickStats(s *servicetest.Site, c servicetest.Client, code string, clicks, bots int) (stats clickStats) {
	s.Helper()
	s.Await(func() error {
		stats = clickStats{}
		if c.Get(linksRoute + "/" + code + "/stats").Want(http.StatusOK).Into(&stats); stats.Clicks < clicks || stats.Bots < bots {
			return fmt.Errorf("only %+v", stats)
		}
		return nil
	})
	if stats.Clicks != clicks || stats.Bots != bots {
		s.Fatalf("got %+v, want %d clicks and %d bots", stats, clicks, bots)
	}
	return stats
}

// saveCountries writes a MaxMind file that gives networks their countries.
func saveCountries(s *servicetest.Site, countries map[string]string) string {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test-Country", IncludeReservedNetworks: true})
	s.Must(err)
	for cidr, country := range countries {
		_, network, err := net.ParseCIDR(cidr)
		s.Must(err)
		s.Must(tree.Insert(network, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(country)}}))
	}
	file, err := os.Create(filepath.Join(s.TempDir(), "countries.mmdb"))
	s.Must(err)
	defer file.Close()
	_, err = tree.WriteTo(file)
	s.Must(err)
	return file.Name()
}

func TestStatsBreakDownPeoplesClicksAndKeepNoAddress(t *testing.T) {
	s := newSite(t)
	i := s.Start("--trusted-proxies", "127.0.0.1", "--geoip", saveCountries(s, map[string]string{"203.0.113.0/24": "NZ", "2001:db8::/32": "SE"}))
	path, unvisited := "/"+shorten(i.Client, "https://example.com/"), shorten(i.Client, "https://example.com/")
	visitor := func(agent, address, referrer string) servicetest.Client {
		return i.With("User-Agent", agent).With("X-Forwarded-For", address).With("Referer", referrer)
	}
	reader := visitor(firefoxOnLinux, "203.0.113.77", "https://News.example.org/inbox/private-name?q")
	began := time.Now().UTC()
	reader.Do(http.MethodHead, path, nil).Want(http.StatusFound)
	reader.Get("/unknown").Want(http.StatusNotFound)
	for _, c := range []servicetest.Client{
		reader, reader, visitor(safariOnPhone, "2001:db8::77", ""), visitor("curl/8.5.0", "198.51.100.77", "nonsense"),
		visitor("ExampleBot/1.0 (+https://example.org/bot)", "203.0.113.78", "https://example.net/"),
	} {
		c.Get(path).Want(http.StatusFound)
	}
	ended := time.Now().UTC()

	stats := awaitClickStats(s, i.Client, path[1:], 4, 1)
	for _, counts := range [][2]map[string]int{
		{stats.ByReferrer, {"news.example.org": 2, "direct": 2}},
		{stats.ByBrowser, {"Firefox": 2, "Safari": 1, "unknown": 1}},
		{stats.ByDevice, {"Desktop": 2, "Mobile": 1, "unknown": 1}},
		{stats.ByCountry, {"NZ": 2, "SE": 1, "unknown": 1}},
	} {
		if !maps.Equal(counts[0], counts[1]) {
			t.Errorf("got %v, want %v", counts[0], counts[1])
		}
	}
	// The visits may straddle an hour or a day.
	inHours, inDays := stats.ByHour[began.Hour()], stats.ByDay[began.Format(time.DateOnly)]
	if ended.Hour() != began.Hour() {
		inHours += stats.ByHour[ended.Hour()]
	}
	if ended.Day() != began.Day() {
		inDays += stats.ByDay[ended.Format(time.DateOnly)]
	}
	if inHours != 4 || inDays != 4 {
		t.Errorf("clicks at %s are counted in %v and %v", began, stats.ByHour, stats.ByDay)
	}
	i.Get(linksRoute+path+"/stats?since="+began.Format(time.DateOnly)).Want(http.StatusOK, `"clicks":4`)
	i.Get(linksRoute+path+"/stats?since=2999-01-01").Want(http.StatusOK, `"clicks":0`)
	awaitClickStats(s, i.Client, unvisited, 0, 0)

	s.Must(i.Terminate(s.Ctx))
	for _, private := range []string{"203.0.113.", "198.51.100.", "2001:db8:", "private-name", "Gecko"} {
		if wantNowhereStored(s, private); strings.Contains(i.Log(), private) {
			t.Errorf("the log holds %s", private)
		}
	}
}

func TestClicksAreInTheMetricsAndOutlastAStop(t *testing.T) {
	s := newSite(t)
	flags := []string{"--geoip", saveCountries(s, map[string]string{"203.0.113.0/24": "NZ"})}
	i := s.Start(flags...)
	made := shorten(i.Client, "https://example.com/")
	i.Do(http.MethodPost, createRoute, object{}).Want(http.StatusBadRequest)
	click := func(times int) {
		for range times {
			i.With("User-Agent", firefoxOnLinux).With("X-Forwarded-For", "203.0.113.1").Get("/" + made).Want(http.StatusFound)
		}
	}
	click(20)
	for series, want := range map[string]float64{
		`shortener_visits_total{outcome="stored"}`:                           20,
		`shortener_requests_total{route="POST /api/v1/create",status="201"}`: 1,
		`shortener_requests_total{route="POST /api/v1/create",status="400"}`: 1,
		`shortener_request_seconds_count{route="POST /api/v1/create"}`:       2,
	} {
		s.Await(func() error {
			if got := i.Metric(series); got != want {
				return fmt.Errorf("%s is %v, want %v", series, got, want)
			}
			return nil
		})
	}
	click(30)
	s.Must(i.Terminate(s.Ctx))
	if stats := awaitClickStats(s, s.Start(flags...).Client, made, 50, 0); stats.ByCountry["unknown"] != 50 {
		t.Errorf("an address from no trusted proxy was believed: %v", stats.ByCountry)
	}
}
