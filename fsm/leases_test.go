package fsm_test

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
)

// pooled is a Snowflake sequence whose ticks are Unix milliseconds.
func pooled(workers int, window time.Duration) rangealloc.Settings {
	return rangealloc.Settings{
		Kind: rangealloc.Snowflake, Layout: &rangealloc.Layout{TimeBits: 41, WorkerBits: 10, SequenceBits: 12, TickMillis: 1},
		Workers: &rangealloc.Workers{Last: workers - 1}, Window: &window,
	}
}

// storedLeases follow an Open. They leave "accounts" with the piece 4 to 10 and the
// lease c1-6-0 of 11 to 110, and "posts" with the lease c1-7-0 of its one worker.
var storedLeases = []storedCommand{
	{&fsm.Create{Name: "accounts", Settings: rangealloc.Settings{Kind: rangealloc.Dense}}, "\x01\x03" + `{"name":"accounts","settings":{"kind":"dense"}}`},
	{
		&fsm.Create{Name: "posts", Settings: pooled(1, time.Second)},
		"\x01\x03" + `{"name":"posts","settings":{"kind":"snowflake",` + storedPool + `,"windowNs":"1000000000"}}`,
	},
	{allocate("accounts", 10), "\x01\x01\x08\x14\x10accounts"},
	{
		&fsm.Release{ClusterID: "c1", Sequence: "accounts", LeaseID: "c1-4-0", FirstUnused: 4},
		"\x01\x09" + `{"clusterId":"c1","sequence":"accounts","leaseId":"c1-4-0","firstUnused":"4"}`,
	},
	{allocate("accounts", 100), "\x01\x01\x08\xc8\x01\x10accounts"},
	{
		&fsm.LeaseWorkers{ClusterID: "c1", Sequence: "posts", Count: 1, NowMillis: 1},
		"\x01\x0a" + `{"clusterId":"c1","sequence":"posts","count":1,"nowMs":"1"}`,
	},
	{
		&fsm.LeaseWorkers{Sequence: "posts", Count: 1, Renew: "c1-7-0", NowMillis: 500},
		"\x01\x0a" + `{"sequence":"posts","count":1,"renew":"c1-7-0","nowMs":"500"}`,
	},
	{
		&fsm.ReleaseWorkers{ClusterID: "c1", Sequence: "posts", LeaseID: "unknown", LastTick: 7},
		"\x01\x0b" + `{"clusterId":"c1","sequence":"posts","leaseId":"unknown","lastTick":"7"}`,
	},
}

const (
	storedPool     = `"layout":{"timeBits":41,"workerBits":10,"sequenceBits":12,"tickMs":"1","epochMs":"0"},"workers":{"first":0,"last":0}`
	storedAccounts = `{"name":"accounts","kind":"dense","start":"1","max":"9223372036854775807","increment":"1",` +
		`"rangeSize":"1000","maxRangeSize":"4294967296","next":"111","ledger":{` +
		`"leases":[{"id":"c1-6-0","first":"11","last":"110","increment":"1"}],"pieces":[{"first":"4","last":"10","increment":"1"}]}}`
	storedPosts = `{"name":"posts","kind":"snowflake","start":"0","max":"9223372036854775807","increment":"1",` +
		`"rangeSize":"1","maxRangeSize":"1","next":"0","snowflake":{` + storedPool + `,"windowMs":"1000",` +
		`"holds":[{"worker":0,"leaseId":"c1-7-0","firstTick":"1","lastTick":"1499"}]}}`
)

func withLeases(t rapid.TB) *replica {
	r := newReplica(t, &fsm.Open{ClusterID: "c1"})
	for _, tc := range storedLeases {
		r.applyAll(tc.command)
	}
	return r
}

func TestLeasesAndPiecesKeepTheirStoredForm(t *testing.T) {
	want := sealSnapshot(`{"format":1,"sequences":2}` + "\n" + `{"index":"9","clusterId":"c1"}` + "\n" + storedAccounts + "\n" + storedPosts + "\n")
	if got := withLeases(t).bytes(); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (r *replica) wantAccount(id int64) {
	r.t.Helper()
	got := r.apply(allocate("accounts", 1)).Grants[0]
	if got.Err != nil || got.Range.First != id {
		r.t.Errorf("granted %+v, want %d", got, id)
	}
}

func (r *replica) wantIgnored(release fsm.Command) {
	r.t.Helper()
	if result := r.apply(release); result.Released || result.Err != nil {
		r.t.Errorf("%+v: got %+v, want it ignored", release, result)
	}
}

func TestLateReleaseIsIgnoredOnceTheRangeIsLeasedAgain(t *testing.T) {
	r := withLeases(t)
	r.wantAccount(4)
	r = newReplica(t).mustRestore(r.bytes())
	r.wantIgnored(&fsm.Release{Sequence: "accounts", LeaseID: "c1-4-0", FirstUnused: 4})
	r.wantAccount(5)
}

func TestLeaseIDsDifferWithinAnEntryAndAcrossARestore(t *testing.T) {
	two := &fsm.Allocate{Requests: []fsm.Request{{Sequence: "accounts"}, {Sequence: "accounts"}}}
	old := withLeases(t)
	restored := newReplica(t, restoration(t, old.State(), 0)...)
	seen := map[string]bool{"": true}
	for range 10 { // enough for the two logs to share indexes
		for _, grant := range append(old.apply(two).Grants, restored.apply(two).Grants...) {
			if seen[grant.LeaseID] {
				t.Fatalf("%+v has no lease ID of its own", grant)
			}
			seen[grant.LeaseID] = true
		}
	}
}

func TestCallerOfAnotherClusterTouchesNoLease(t *testing.T) {
	for _, command := range []fsm.Command{
		&fsm.Release{ClusterID: "c2", Sequence: "accounts", LeaseID: "c1-6-0", FirstUnused: 11},
		&fsm.LeaseWorkers{ClusterID: "c2", Sequence: "posts", Count: 1, NowMillis: 5000},
		&fsm.ReleaseWorkers{ClusterID: "c2", Sequence: "posts", LeaseID: "c1-7-0"},
	} {
		withLeases(t).wantRefusal(command, rangealloc.ErrWrongCluster, "c2")
	}
}

// descendants are what a recovery and a restore make of a replica at second 10. One
// keeps the state itself, and the other goes through a backup and the log.
func descendants(t *testing.T, r *replica) []*replica {
	margins := fsm.Margins{All: new(uint64(50)), Until: time.UnixMilli(10_000)}
	recovered, _ := descend(t, r.State(), "c2", margins)
	var snapshot bytes.Buffer
	if err := recovered.Persist(&sink{to: &snapshot}); err != nil {
		t.Fatal(err)
	}
	restored, _ := descend(t, wantBackupOf(t, r.backup(), r.State()).State, "c2", margins)
	return []*replica{newReplica(t).mustRestore(snapshot.Bytes()), newReplica(t, restored.Restoration("origin")...)}
}

func TestDescendantHasNoPiecesAndNoOpenLeases(t *testing.T) {
	for _, r := range descendants(t, withLeases(t)) {
		r.wantIgnored(&fsm.Release{ClusterID: "c1", Sequence: "accounts", LeaseID: "c1-6-0", FirstUnused: 11})
		r.wantAccount(161)
		r.wantIgnored(&fsm.ReleaseWorkers{ClusterID: "c1", Sequence: "posts", LeaseID: "c1-7-0", LastTick: 1})
		r.wantRefusal(&fsm.LeaseWorkers{ClusterID: "c1", Sequence: "posts", Count: 1, Renew: "c1-7-0", NowMillis: 20_000}, rangealloc.ErrLeaseLost, "posts")
	}
}

func TestDescendantStartsNoWindowBeforeThePresentPlusTheWindowAndTheSkew(t *testing.T) {
	old := withLeases(t)
	old.applyAll(&fsm.Create{Name: "revived", Settings: pooled(1, time.Second)}, &fsm.Delete{Name: "revived"})
	for _, r := range descendants(t, old) {
		r.applyAll(
			&fsm.Create{Name: "posts", Settings: pooled(1, time.Hour)}, // it exists, so this alters nothing
			&fsm.Create{Name: "new", Settings: pooled(1, 5*time.Second)},
			&fsm.Create{Name: "revived", Settings: pooled(1, 7*time.Second)},
		)
		r = newReplica(t).mustRestore(r.bytes())
		for name, lastHeld := range map[string]int64{"posts": 12_000, "new": 16_000, "revived": 18_000} {
			r.wantRefusal(&fsm.LeaseWorkers{Sequence: name, Count: 1, NowMillis: lastHeld}, rangealloc.ErrNotReady, "is waiting until")
			if got := r.apply(&fsm.LeaseWorkers{Sequence: name, Count: 1, NowMillis: lastHeld + 1}); got.Window.FirstTick != lastHeld+1 {
				t.Errorf("%s after its wait: got %+v, %v", name, got.Window, got.Err)
			}
		}
	}
}

func TestResetsAreListedFromACountOn(t *testing.T) {
	r := withLeases(t)
	r.applyAll(&fsm.Advance{Name: "accounts", Past: 1}, &fsm.Delete{Name: "posts"})
	r.wantRefusal(&fsm.Advance{Name: "accounts", Past: -1}, rangealloc.ErrInvalid, "negative")
	for since, want := range []map[string]uint64{{"accounts": 1, "posts": 2}, {"posts": 2}, {}} {
		if got := maps.Collect(r.State().ResetSince(uint64(since))); !maps.Equal(got, want) {
			t.Errorf("since %d: got %v, want %v", since, got, want)
		}
	}
}
