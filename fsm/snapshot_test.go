package fsm_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
)

// storedSnapshot is the state after the stored commands, in format 1, less the checksum.
const storedSnapshot = `{"format":1,"sequences":1}
{"index":"6","clusterId":"c1","resets":"2"}
{"name":"orders","kind":"ranged","start":"0","max":"9223372036854775807","increment":"2","rangeSize":"7","maxRangeSize":"40",` +
	`"next":"100","deleted":true,"rewound":"900","reset":"2"}
`

func sealSnapshot(body string) []byte {
	return fmt.Appendf(nil, "%s{\"checksum\":\"%x\"}\n", body, sha256.Sum256([]byte(body)))
}

// rewrite edits a snapshot and mends its checksum.
func rewrite(snapshot []byte, from, to string) []byte {
	body, _, _ := strings.Cut(string(snapshot), `{"checksum"`)
	return sealSnapshot(strings.Replace(body, from, to, 1))
}

func wantRestorable(r *replica) {
	if got := newReplica(r.t).mustRestore(r.bytes()).bytes(); !bytes.Equal(got, r.bytes()) {
		r.t.Fatalf("a restore turned\n%s\ninto\n%s", r.bytes(), got)
	}
}

// commands are mostly legal and meet on a few names, so that they build on each other.
var commands = rapid.Custom(func(t *rapid.T) fsm.Command {
	names := rapid.SampledFrom([]string{"accounts", "a", "posts", "b", "no <good>"})
	clusters := rapid.SampledFrom([]string{"", "c1", "c1", "c2"})
	numbers := rapid.OneOf(rapid.Int64Range(1, 100), rapid.Int64Range(math.MaxInt64-100, math.MaxInt64), rapid.Int64())
	optional := rapid.OneOf(rapid.Just[*int64](nil), rapid.Just[*int64](nil), rapid.Ptr(numbers, false))
	settings := rapid.Custom(func(t *rapid.T) rangealloc.Settings {
		if rapid.IntRange(0, 3).Draw(t, "snowflake") == 3 {
			return pooled(rapid.IntRange(1, 3).Draw(t, "workers"), time.Second)
		}
		return rangealloc.Settings{
			Kind:  rapid.SampledFrom([]rangealloc.Kind{"", rangealloc.Dense, rangealloc.Ordered}).Draw(t, "kind"),
			Start: optional.Draw(t, "start"), Max: optional.Draw(t, "max"), Increment: optional.Draw(t, "increment"),
			RangeSize: optional.Draw(t, "range size"), MaxRangeSize: optional.Draw(t, "max range size"),
		}
	})
	requests := rapid.Custom(func(t *rapid.T) fsm.Request {
		return fsm.Request{ClusterID: clusters.Draw(t, "cluster"), Sequence: names.Draw(t, "name"), Request: rangealloc.Request{
			Count: numbers.Draw(t, "count"), AllowFewer: rapid.Bool().Draw(t, "allow fewer"), After: optional.Draw(t, "after"),
		}}
	})
	// The first two are the leases that withLeases leaves open.
	leases := rapid.SampledFrom([]string{"c1-6-0", "c1-7-0", "c1-8-0", "c1-9-0", "c1-9-1", "c1-10-0", ""})
	switch rapid.SampledFrom([]string{
		"allocate", "release", "lease workers", "release workers", "allocate", "create", "create", "update", "advance", "delete", "open",
	}).Draw(t, "op") {
	case "release":
		return &fsm.Release{Sequence: names.Draw(t, "name"), LeaseID: leases.Draw(t, "lease"), FirstUnused: numbers.Draw(t, "first unused")}
	case "lease workers":
		return &fsm.LeaseWorkers{
			Sequence: "posts", Count: rapid.IntRange(0, 2).Draw(t, "count"), Renew: rapid.OneOf(rapid.Just(""), leases).Draw(t, "renew"),
			NowMillis: rapid.OneOf(rapid.Int64Range(0, 5000), rapid.Int64()).Draw(t, "now"),
		}
	case "release workers":
		return &fsm.ReleaseWorkers{Sequence: "posts", LeaseID: leases.Draw(t, "lease"), LastTick: numbers.Draw(t, "last tick")}
	case "create":
		return &fsm.Create{ClusterID: clusters.Draw(t, "cluster"), Name: names.Draw(t, "name"), Settings: settings.Draw(t, "settings")}
	case "update":
		return &fsm.Update{Name: names.Draw(t, "name"), Settings: settings.Draw(t, "settings")}
	case "advance":
		return &fsm.Advance{Name: names.Draw(t, "name"), Past: numbers.Draw(t, "past")}
	case "delete":
		return &fsm.Delete{Name: names.Draw(t, "name")}
	case "open":
		return &fsm.Open{ClusterID: clusters.Draw(t, "cluster")}
	default:
		return &fsm.Allocate{Requests: rapid.SliceOfN(requests, 1, 6).Draw(t, "requests")}
	}
})

// One replica applies the whole log. The other keeps going back to a snapshot,
// persisted only after later commands, and replays the log from there.
func TestReplicasAgreeAcrossSnapshotAndRestore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady, restored := withLeases(t), withLeases(t)
		steady.applyAll(&fsm.Create{Name: "a"})
		restored.applyAll(&fsm.Create{Name: "a"})
		persist, atSnapshot := restored.snapshot(), steady.bytes()
		var tail []fsm.Command
		ends := map[string]int64{}

		apply := func(t *rapid.T) {
			command := commands.Draw(t, "command")
			tail = append(tail, command)
			want := steady.apply(command)
			if got := restored.apply(command); !reflect.DeepEqual(got, want) {
				t.Fatalf("one replica answered %+v, the other %+v", got, want)
			}
			batch, _ := command.(*fsm.Allocate)
			for i, grant := range want.Grants {
				if name := batch.Requests[i].Sequence; grant.Err == nil && grant.LeaseID == "" {
					if end, granted := ends[name]; granted && grant.Range.First <= end {
						t.Fatalf("%s granted %+v after %d", name, grant.Range, end)
					}
					ends[name] = grant.Range.Last
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"apply": apply, "apply again": apply, "apply once more": apply,
			"snapshot": func(*rapid.T) { persist, atSnapshot, tail = restored.snapshot(), steady.bytes(), nil },
			"restore": func(t *rapid.T) {
				data := persist()
				if !bytes.Equal(data, atSnapshot) {
					t.Fatalf("later commands changed a snapshot from\n%s\nto\n%s", atSnapshot, data)
				}
				if rapid.Bool().Draw(t, "restart") {
					restored = newReplica(t)
				}
				persist = restored.mustRestore(data).snapshot()
				for _, command := range tail {
					restored.apply(command)
				}
			},
			"": func(t *rapid.T) {
				if got, want := restored.bytes(), steady.bytes(); !bytes.Equal(got, want) {
					t.Fatalf("one replica holds\n%s\nthe other\n%s", got, want)
				}
			},
		})
	})
}

func TestSnapshotKeepsItsStoredForm(t *testing.T) {
	r := newReplica(t)
	for _, tc := range stored {
		r.applyEntry(sealEntry(tc.entry))
	}
	if got, want := r.bytes(), sealSnapshot(storedSnapshot); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got, err := r.State().Digest(); err != nil || got != fmt.Sprintf("%x", sha256.Sum256([]byte(storedSnapshot))) {
		t.Errorf("the digest is %s, %v; want the snapshot's checksum", got, err)
	}
}

func TestDamagedSnapshotIsRefusedAndChangesNothing(t *testing.T) {
	r := withOrders(t)
	before := r.bytes()
	for data := range damaged(sealSnapshot(storedSnapshot)) {
		if r.restore(data) == nil || !bytes.Equal(r.bytes(), before) {
			t.Fatalf("%q was accepted, or changed the state to\n%s", data, r.bytes())
		}
	}
	r.wantNextOrder(11)
}

func TestIntactSnapshotThatIsNotUnderstoodIsRefused(t *testing.T) {
	for text, edit := range map[string][2]string{
		"run a newer allot": {`"format":1`, `"format":200`},
		"colour":            {`"deleted"`, `"colour"`},
		"unknown kind":      {`"ranged"`, `"sparse"`},
		"increment":         {`"increment":"2"`, `"increment":"0"`},
		"stride":            {`"next":"100"`, `"next":"101"`},
	} {
		err := newReplica(t).restore(rewrite(sealSnapshot(storedSnapshot), edit[0], edit[1]))
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v, want an error that mentions %q", edit[1], err, text)
		}
	}
}

func TestSnapshotThatCannotBeWrittenIsCancelled(t *testing.T) {
	taken, err := withOrders(t).Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	full := errors.New("disk full")
	reader, writer := io.Pipe()
	reader.CloseWithError(full)
	out := &sink{to: writer}
	if err := taken.Persist(out); !errors.Is(err, full) || !out.cancelled || out.closed {
		t.Errorf("got %v and sink %+v, want the error and only a cancel", err, out)
	}
}

// The input is tried as it is, and with a checksum that matches it.
func FuzzRestore(f *testing.F) {
	f.Add(storedSnapshot)
	f.Add(strings.Replace(storedSnapshot, `"deleted":true,`, "", 1))
	f.Add(string(sealSnapshot(storedSnapshot)))
	f.Fuzz(func(t *testing.T, body string) {
		for _, data := range [][]byte{[]byte(body), sealSnapshot(body)} {
			r := withOrders(t)
			before := r.bytes()
			if err := r.restore(data); err != nil && !bytes.Equal(r.bytes(), before) {
				t.Fatalf("a restore failed with %v, and still changed the state", err)
			}
			for s := range r.State().Sequences("") {
				if grant := r.apply(allocate(s.Name, 0)).Grants[0]; grant.Err == nil && !grant.Range.Valid() {
					t.Fatalf("%+v granted %+v", s, grant.Range)
				}
			}
			wantRestorable(r)
		}
	})
}
