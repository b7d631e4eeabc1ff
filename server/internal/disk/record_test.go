package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEmptiedDirectoryIsAStrangerUnderTheOldName(t *testing.T) {
	dir := newDirectory(t)
	old := dir.open()
	must(t, old.Join("c1"))
	must(t, old.Close())
	must(t, os.RemoveAll(dir.Dir))
	if d := dir.open(); d.NodeID() == old.NodeID() || NameOf(d.NodeID()) != "n1" || d.ClusterID() != "" {
		t.Errorf("after %s was emptied, it is node %s of cluster %q", old.NodeID(), d.NodeID(), d.ClusterID())
	}
}

func TestDirectoryKeepsItsName(t *testing.T) {
	dir := newDirectory(t)
	must(t, dir.open().Close())
	dir.Name = "n2"
	dir.wantRefusal("belongs to node n1, not n2")
}

func TestNodeJoinsOneClusterForGood(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	must(t, d.Join("c1"))
	d = dir.reopen(d)
	wantError(t, d.Join("c2"), "belongs to cluster c1")
	wantError(t, d.Found(), "c1")
	must(t, d.Join("c1"))
}

func TestFlippedBitInTheIdentityIsRefused(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	must(t, d.Close())
	dir.flip(databaseFile, string(d.NodeID()))
	dir.wantRefusal("checksum of the node's identity", "member replace")
}

func TestIdentityInANewerFormatIsRefused(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	must(t, d.update(func(r *record) error { r.Format++; return nil }))
	must(t, d.Close())
	dir.wantRefusal("run a newer allot")
}

func TestSnapshotsWithoutAnIdentityAreRefused(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	takeSnapshot(t, d, 5)
	must(t, d.Close())
	must(t, os.Remove(filepath.Join(dir.Dir, databaseFile)))
	dir.wantRefusal("no identity")
	dir.wantRefusal("no identity") // the first refusal must not have minted one
}

func TestOnlyAnInterruptedBootstrapIsForgotten(t *testing.T) {
	for name, test := range map[string]struct {
		founder       bool
		term, entries uint64
		forgotten     bool
	}{
		"cut before the term":        {founder: true, forgotten: true},
		"cut before the first entry": {founder: true, term: 1, forgotten: true},
		"complete":                   {founder: true, term: 1, entries: 1},
		"founder that has voted":     {founder: true, term: 2},
		"joiner with no entries yet": {term: 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDirectory(t)
			before := dir.open()
			if test.founder {
				must(t, before.Found())
			} else {
				must(t, before.Join("c1"))
			}
			must(t, before.SetUint64([]byte(keyTerm), test.term))
			appendCommands(t, before, test.entries)

			want := before.current()
			if test.forgotten {
				want.ClusterID, want.Term = "", 0
			}
			if got := dir.reopen(before).current(); got.NodeID != want.NodeID || got.ClusterID != want.ClusterID || got.Term != want.Term {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestVoteIsStoredWholeOrNotAtAll(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	must(t, d.SetUint64([]byte(keyVoteTerm), 3))
	must(t, d.Set([]byte(keyCandidate), []byte("n2")))
	must(t, d.SetUint64([]byte(keyTerm), 4))
	must(t, d.SetUint64([]byte(keyVoteTerm), 4)) // the crash comes before this vote's candidate

	d = dir.reopen(d)
	term, err := d.GetUint64([]byte(keyTerm))
	must(t, err)
	voteTerm, err := d.GetUint64([]byte(keyVoteTerm))
	must(t, err)
	candidate, err := d.Get([]byte(keyCandidate))
	must(t, err)
	if term != 4 || voteTerm != 3 || string(candidate) != "n2" {
		t.Errorf("in term %d with a vote for %s in term %d; want term 4, and n2 in term 3", term, candidate, voteTerm)
	}
}
