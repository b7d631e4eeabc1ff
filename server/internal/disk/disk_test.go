package disk

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// directory is a data directory, and the failures that were reported of it.
type directory struct {
	Options
	t        *testing.T
	failures []error
}

func newDirectory(t *testing.T) *directory {
	dir := &directory{t: t}
	dir.Options = Options{
		Dir: filepath.Join(t.TempDir(), "data"), Name: "n1", Timeout: time.Minute, Logger: hclog.NewNullLogger(),
		Fail:         func(err error) { dir.failures = append(dir.failures, err) },
		CheckCommand: func([]byte) error { return nil },
	}
	return dir
}

func (dir *directory) open() *Disk {
	dir.t.Helper()
	d, err := Open(dir.Options)
	must(dir.t, err)
	dir.t.Cleanup(func() { _ = d.Close() })
	return d
}

func (dir *directory) reopen(d *Disk) *Disk {
	dir.t.Helper()
	must(dir.t, d.Close())
	return dir.open()
}

func (dir *directory) wantRefusal(phrases ...string) {
	dir.t.Helper()
	d, err := Open(dir.Options)
	if err == nil {
		_ = d.Close()
	}
	wantError(dir.t, err, append(phrases, dir.Dir)...)
}

func (dir *directory) wantFailure(phrases ...string) {
	dir.t.Helper()
	wantError(dir.t, errors.Join(dir.failures...), phrases...)
}

// flip changes one bit in every copy of text: bbolt leaves old pages in its file.
func (dir *directory) flip(file, text string) {
	dir.t.Helper()
	path := filepath.Join(dir.Dir, file)
	contents, err := os.ReadFile(path)
	must(dir.t, err)
	if !bytes.Contains(contents, []byte(text)) {
		dir.t.Fatalf("%s does not hold %q", file, text)
	}
	flipped := []byte(text)
	flipped[len(flipped)-1] ^= 1
	must(dir.t, os.WriteFile(path, bytes.ReplaceAll(contents, []byte(text), flipped), 0o600))
}

func appendCommands(t *testing.T, d *Disk, count uint64) {
	t.Helper()
	var entries []*raft.Log
	for index := uint64(1); index <= count; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: 2, Data: fmt.Appendf(nil, "command %d", index)})
	}
	must(t, d.Log.StoreLogs(entries))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one that says %q", err, phrase)
		}
	}
}

func TestDirectoryInUseIsRefusedUntilItIsClosed(t *testing.T) {
	dir := newDirectory(t)
	first := dir.open()
	dir.wantRefusal("in use")
	if second := dir.reopen(first); second.NodeID() != first.NodeID() {
		t.Errorf("the node ID went from %s to %s", first.NodeID(), second.NodeID())
	}
}

// Killing a process would never show this: only a power cut loses unsynced pages.
func TestEveryCommitIsSynced(t *testing.T) {
	database := reflect.ValueOf(newDirectory(t).open().bolt).Elem().FieldByName("conn").Elem()
	for _, option := range []string{"NoSync", "NoGrowSync"} {
		if database.FieldByName(option).Bool() {
			t.Errorf("bbolt runs with %s", option)
		}
	}
}

func TestFileThatIsNoDatabaseIsRefused(t *testing.T) {
	dir := newDirectory(t)
	must(t, dir.open().Close())
	must(t, os.WriteFile(filepath.Join(dir.Dir, databaseFile), bytes.Repeat([]byte("junk"), 8<<10), 0o600))
	dir.wantRefusal("invalid database")
}
