// Package promstats exports the Stats of an allot client's handles to Prometheus. It
// is apart from package client so that only those who want Prometheus link it.
//
//	prometheus.MustRegister(promstats.New(c))
package promstats

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-ids/allot/client"
)

var (
	inHand  = describe("allot_client_ids_in_hand", "IDs that can be issued without the cluster.")
	runway  = describe("allot_client_runway_seconds", "How long the IDs in hand last at the recent rate, for the handle with the least.")
	failing = describe("allot_client_failing", "1 if a handle's latest attempt to fetch failed.")
	issued  = describe("allot_client_ids_total", "IDs issued by the handles that are open.")
	grants  = describe("allot_client_grants_total", "Ranges and windows received by the handles that are open.")
	stalls  = describe("allot_client_stalls_total", "Times that a caller of an open handle had to wait for the cluster.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"sequence"}, nil)
}

// New returns a collector of whichever handles c has open at each scrape. Handles on
// one sequence share its series.
func New(c *client.Client) prometheus.Collector { return collector{c} }

type collector struct{ client *client.Client }

func (collector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{inHand, runway, failing, issued, grants, stalls} {
		to <- desc
	}
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	totals := map[string]client.Stats{}
	for _, stats := range c.client.Stats() {
		if total, known := totals[stats.Sequence]; known {
			stats.InHand, stats.Runway = stats.InHand+total.InHand, min(stats.Runway, total.Runway)
			stats.Issued, stats.Grants, stats.Stalls = stats.Issued+total.Issued, stats.Grants+total.Grants, stats.Stalls+total.Stalls
			if stats.LastError == nil {
				stats.LastError = total.LastError
			}
		}
		totals[stats.Sequence] = stats
	}
	for name, total := range totals {
		failed := 0.0
		if total.LastError != nil {
			failed = 1
		}
		to <- prometheus.MustNewConstMetric(inHand, prometheus.GaugeValue, float64(total.InHand), name)
		to <- prometheus.MustNewConstMetric(runway, prometheus.GaugeValue, total.Runway.Seconds(), name)
		to <- prometheus.MustNewConstMetric(failing, prometheus.GaugeValue, failed, name)
		to <- prometheus.MustNewConstMetric(issued, prometheus.CounterValue, float64(total.Issued), name)
		to <- prometheus.MustNewConstMetric(grants, prometheus.CounterValue, float64(total.Grants), name)
		to <- prometheus.MustNewConstMetric(stalls, prometheus.CounterValue, float64(total.Stalls), name)
	}
}
