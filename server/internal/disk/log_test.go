package disk

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
)

func TestEntriesComeBackAsTheyWereStored(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	stored := &raft.Log{Index: 1, Term: 7, Type: raft.LogConfiguration, Data: []byte("members")}
	must(t, d.Log.StoreLog(stored))
	var got raft.Log
	must(t, dir.reopen(d).Log.GetLog(1, &got))
	if got.Term != 7 || got.Type != raft.LogConfiguration || string(got.Data) != "members" {
		t.Errorf("got %+v, want %+v", got, stored)
	}
	if got.Extensions != nil || stored.Extensions != nil {
		t.Error("the checksum leaked into an entry that Raft holds")
	}
}

func TestTrimmedEntryIsRaftsOwnNotFoundAndNoFailure(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	appendCommands(t, d, 3)
	must(t, d.Log.DeleteRange(1, 2))
	if err := d.Log.GetLog(2, new(raft.Log)); err != raft.ErrLogNotFound { //nolint:errorlint // as Raft compares
		t.Errorf("got %v, want raft.ErrLogNotFound itself", err)
	}
	must(t, errors.Join(dir.failures...))
}

func TestFlippedBitInAnEntryToReplayIsRefused(t *testing.T) {
	for field, text := range map[string]string{"data": "command 1", "term": "Term\x02", "type": "Type\x00"} {
		t.Run(field, func(t *testing.T) {
			dir := newDirectory(t)
			d := dir.open()
			appendCommands(t, d, 3)
			must(t, d.Close())
			dir.flip(databaseFile, text)
			dir.wantRefusal("log entry 1", "checksum", "member replace")
		})
	}
}

// Only a leader reads such an entry, to send it to a follower that lags.
func TestFlippedBitBehindTheSnapshotFailsTheNodeWhenRead(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	appendCommands(t, d, 3)
	takeSnapshot(t, d, 3)
	must(t, d.Close())
	dir.flip(databaseFile, "command 2")
	wantError(t, dir.open().Log.GetLog(2, new(raft.Log)), "checksum")
	dir.wantFailure("log entry 2", "damaged")
}

func TestHoleInTheLogIsRefused(t *testing.T) {
	for name, hole := range map[string]uint64{"log entry 1": 1, "log entry 2": 2} {
		t.Run(name, func(t *testing.T) {
			dir := newDirectory(t)
			d := dir.open()
			appendCommands(t, d, 3)
			must(t, d.Log.DeleteRange(hole, hole))
			must(t, d.Close())
			dir.wantRefusal(name, "damaged")
		})
	}
}

func TestCommandThatCannotBeReplayedIsRefused(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	appendCommands(t, d, 3)
	must(t, d.Close())
	dir.CheckCommand = func(command []byte) error {
		if string(command) == "command 3" {
			return errors.New("too new")
		}
		return nil
	}
	dir.wantRefusal("log entry 3: too new")
}
