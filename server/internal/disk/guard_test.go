package disk

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

func TestEveryWriteThatFailsEndsTheNode(t *testing.T) {
	for name, test := range map[string]struct {
		write func(*Disk) error
		while string
	}{
		"entry":    {func(d *Disk) error { return d.Log.StoreLog(&raft.Log{Index: 1}) }, "appending to the log"},
		"trim":     {func(d *Disk) error { return d.Log.DeleteRange(1, 2) }, "trimming the log"},
		"vote":     {func(d *Disk) error { return d.Set([]byte(keyCandidate), []byte("n2")) }, "saving"},
		"cluster":  {func(d *Disk) error { return d.Join("c1") }, "saving"},
		"snapshot": {func(d *Disk) error { _, err := startSnapshot(d, 5); return err }, "starting a snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDirectory(t)
			d := dir.open()
			must(t, d.Close())
			snapshots := filepath.Join(dir.Dir, "snapshots")
			must(t, os.Remove(snapshots))
			must(t, os.WriteFile(snapshots, nil, 0o600))

			wantError(t, test.write(d), "the disk failed while "+test.while)
			dir.wantFailure("the disk failed while " + test.while)
			if r := d.current(); r.ClusterID != "" || r.Candidate != nil {
				t.Errorf("the node remembers what it did not store: %+v", r)
			}
		})
	}
}

func TestTermThatIsNotStoredEndsTheNodeWithoutMakingRaftPanic(t *testing.T) {
	dir := newDirectory(t)
	d := dir.open()
	must(t, d.Close())
	must(t, d.SetUint64([]byte(keyTerm), 2))
	dir.wantFailure("the disk failed")
}

func TestWriteThatHangsEndsTheNodeAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed, began := make(chan error), time.Now()
		g := guard{timeout: 5 * time.Second, fail: func(err error) { failed <- err }}
		must(t, g.write("appending", func() error {
			wantError(t, <-failed, "the disk hung: appending took more than 5s")
			return nil
		}))
		if waited := time.Since(began); waited != g.timeout {
			t.Errorf("failed after %s, want %s", waited, g.timeout)
		}
	})
}

func TestSlowWriteWithinTheTimeoutIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard{timeout: 5 * time.Second, fail: func(err error) { t.Error(err) }}
		must(t, g.write("appending", func() error {
			time.Sleep(g.timeout - time.Millisecond)
			return nil
		}))
		time.Sleep(2 * g.timeout)
	})
}
