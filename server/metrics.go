package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/server/internal/metrics"
)

// maxSequenceSeries bounds each metric that is labelled by sequence. It keeps the
// fullest ones, which are those worth an alert.
const maxSequenceSeries = 100

// nodeMetrics are the metrics that are counted as things happen.
type nodeMetrics struct {
	*metrics.Registry
	grants, grantedIDs, rewinds, leaderChanges prometheus.Counter
	grantTime, syncTime                        prometheus.Histogram
}

func newNodeMetrics(n *Node) *nodeMetrics {
	r := metrics.New(n.keyring)
	r.Gauge("allot_has_leader", "1 if the node knows a leader.", func() float64 { return gauge(n.group.reign().leader != "") })
	r.Gauge("allot_is_leader", "1 if the node is the leader.", func() float64 { return gauge(n.group.leads()) })
	r.MustRegister(stateCollector{n})
	return &nodeMetrics{
		Registry:      r,
		grants:        r.Counter("allot_grants_total", "Ranges and Snowflake windows that this node granted as leader."),
		grantedIDs:    r.Counter("allot_granted_ids_total", "IDs in the ranges that this node granted as leader."),
		rewinds:       r.Counter("allot_rewinds_total", "Callers that this node refused as leader, for having seen an ID that was not granted yet."),
		leaderChanges: r.Counter("allot_leader_changes_total", "Times that this node found a leader, after another or none."),
		grantTime:     r.Seconds("allot_grant_duration_seconds", "From a request's arrival at the leader to its commit."),
		syncTime:      r.Seconds("allot_fsync_duration_seconds", "Appending to the Raft log, its syncs included."),
	}
}

func (m *nodeMetrics) granted(ids uint64, arrived time.Time) {
	m.grants.Inc()
	m.grantedIDs.Add(float64(ids))
	m.grantTime.Observe(time.Since(arrived).Seconds())
}

var (
	memberUp      = describeGauge("allot_member_up", "1 if the member answers the leader and follows it. Only the leader has this.", "member")
	memberLag     = describeGauge("allot_member_lag_entries", "Log entries that the member is behind. Only the leader has this.", "member")
	sequenceCount = describeGauge("allot_sequences", "Sequences, without the deleted ones.")
	rewoundCount  = describeGauge("allot_sequences_rewound", "Sequences with a rewind that has not been cured.")
	usedRatio     = describeGauge("allot_sequence_used_ratio", "The share of a sequence that is used, from its start or its epoch.", "sequence")
	workersInUse  = describeGauge("allot_snowflake_workers_in_use", "Workers that are leased.", "sequence")
	workersInPool = describeGauge("allot_snowflake_workers", "Workers that can be leased in all.", "sequence")
)

func describeGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// stateCollector reads the cluster's state at each scrape.
type stateCollector struct{ *Node }

func (stateCollector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{memberUp, memberLag, sequenceCount, rewoundCount, usedRatio, workersInUse, workersInPool} {
		to <- desc
	}
}

func (c stateCollector) Collect(to chan<- prometheus.Metric) {
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	if c.group.leads() {
		members := c.survey(c.running)
		for _, row := range diagnose(members).GetMembers() {
			m, _ := named(members, row.GetName())
			emit(memberUp, gauge(m.follows(c.id)), row.GetName())
			if m.node != nil { // or else the lag is unknown, which is not zero
				emit(memberLag, float64(row.GetLag()), row.GetName())
			}
		}
	}

	var used, leased fullest
	var sequences, rewound float64
	now := time.Now()
	for sequence := range c.fsm.State().Sequences("") {
		sequences, rewound = sequences+1, rewound+gauge(sequence.Rewound != nil)
		used.offer(&sequence, sequence.Used(now))
		if pool := sequence.Pool; pool != nil {
			leased.offer(&sequence, float64(pool.InUse(now))/float64(pool.Workers.Len()))
		}
	}
	emit(sequenceCount, sequences)
	emit(rewoundCount, rewound)
	for _, entry := range used.trim() {
		emit(usedRatio, entry.share, entry.name)
	}
	for _, entry := range leased.trim() {
		emit(workersInUse, float64(entry.pool.InUse(now)), entry.name)
		emit(workersInPool, float64(entry.pool.Workers.Len()), entry.name)
	}
}

// fullest keeps the sequences with the largest shares of those that it is offered.
type fullest []shareOf

type shareOf struct {
	name  string
	pool  *rangealloc.Pool
	share float64
}

func (f *fullest) offer(sequence *rangealloc.Sequence, share float64) {
	if *f = append(*f, shareOf{sequence.Name, sequence.Pool, share}); len(*f) >= 10*maxSequenceSeries {
		*f = f.trim()
	}
}

func (f fullest) trim() fullest {
	slices.SortFunc(f, func(a, b shareOf) int { return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.name, b.name)) })
	return f[:min(len(f), maxSequenceSeries)]
}

func gauge(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
