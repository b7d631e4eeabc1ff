// Package promstats exports the Stats of an allot client's handles to Prometheus. It
// is apart from package client so that only those who want Prometheus link it.
//
//	prometheus.MustRegister(promstats.New(c))
package promstats

import (
	"cmp"
	"math"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-ids/allot/client"
)

var (
	inHand  = describe("allot_client_ids_in_hand", "IDs that can be issued without the cluster.")
	runway  = describe("allot_client_runway_seconds", "How long the IDs in hand last at the recent rate, for the handle with the least.")
	failing = describe("allot_client_failing", "1 if a handle's latest attempt to fetch failed.")
	issued  = describe("allot_client_ids_total", "IDs issued.")
	grants  = describe("allot_client_grants_total", "Ranges and windows received.")
	stalls  = describe("allot_client_stalls_total", "Times that a caller had to wait for the cluster.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"sequence"}, nil)
}

// New returns a collector of whichever handles c has open at each scrape. Handles on
// one sequence share its series, which end when the last of them closes.
func New(c *client.Client) prometheus.Collector { return &collector{client: c} }

type collector struct {
	client *client.Client

	mu      sync.Mutex
	tallies map[string]tally // by sequence, as of the last scrape
}

type tally struct{ issued, grants, stalls rising }

// rising follows a sum that drops when a handle closes. Prometheus would take the drop
// for a restart, and count all that the other handles ever did a second time.
type rising struct{ sum, total uint64 }

func (r *rising) follow(sum uint64) float64 {
	r.total += sum - min(sum, r.sum)
	r.sum = sum
	return float64(r.total)
}

func (*collector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{inHand, runway, failing, issued, grants, stalls} {
		to <- desc
	}
}

func (c *collector) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tallies := map[string]tally{}
	for name, sum := range bySequence(c.client.Stats()) {
		failed, lasts, counted := 0.0, sum.Runway.Seconds(), c.tallies[name]
		if sum.LastError != nil {
			failed = 1
		}
		if sum.Runway == math.MaxInt64 { // an idle handle
			lasts = math.Inf(1)
		}
		to <- prometheus.MustNewConstMetric(inHand, prometheus.GaugeValue, float64(sum.InHand), name)
		to <- prometheus.MustNewConstMetric(runway, prometheus.GaugeValue, lasts, name)
		to <- prometheus.MustNewConstMetric(failing, prometheus.GaugeValue, failed, name)
		to <- prometheus.MustNewConstMetric(issued, prometheus.CounterValue, counted.issued.follow(sum.Issued), name)
		to <- prometheus.MustNewConstMetric(grants, prometheus.CounterValue, counted.grants.follow(sum.Grants), name)
		to <- prometheus.MustNewConstMetric(stalls, prometheus.CounterValue, counted.stalls.follow(sum.Stalls), name)
		tallies[name] = counted
	}
	c.tallies = tallies
}

func bySequence(handles []client.Stats) map[string]client.Stats {
	sums := map[string]client.Stats{}
	for _, stats := range handles {
		if sum, known := sums[stats.Sequence]; known {
			stats.InHand, stats.Runway = stats.InHand+sum.InHand, min(stats.Runway, sum.Runway)
			stats.Issued, stats.Grants, stats.Stalls = stats.Issued+sum.Issued, stats.Grants+sum.Grants, stats.Stalls+sum.Stalls
			stats.LastError = cmp.Or(stats.LastError, sum.LastError)
		}
		sums[stats.Sequence] = stats
	}
	return sums
}
