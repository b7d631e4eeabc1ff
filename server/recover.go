package server

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/server/internal/disk"
)

// Recovery is the plan to make a stopped node a cluster of one, when the rest of
// its cluster is lost for good. It holds the data directory until Close.
type Recovery struct {
	// Name is the node's.
	Name string
	// From is the cluster that the node leaves, and To the new one.
	From, To string
	// Moves is what the margins do to each sequence.
	Moves []fsm.Move

	disk    *disk.Disk
	last    position
	outcome *fsm.State
}

// position is where a node's log ends, and the address that it had there.
type position struct {
	index, term uint64
	address     raft.ServerAddress
}

// PlanRecovery reads a data directory, and changes nothing in it. An Until in the
// past, or none, counts as the present.
func PlanRecovery(dataDir string, margins fsm.Margins) (*Recovery, error) {
	d, err := openDisk(Config{DataDir: dataDir, DiskTimeout: Defaults().DiskTimeout, Logger: hclog.NewNullLogger()}, func(error) {})
	if err != nil {
		return nil, err
	}
	if now := time.Now(); margins.Until.Before(now) {
		margins.Until = now
	}
	r := &Recovery{Name: disk.NameOf(d.NodeID()), To: disk.NewID(), disk: d}
	state, err := r.replay()
	if err == nil {
		r.From = state.ClusterID()
		r.outcome, r.Moves, err = state.Descendant(r.To, margins)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return r, nil
}

// replay applies the whole log, committed or not: an entry that was not can only
// have burned IDs.
func (r *Recovery) replay() (*fsm.State, error) {
	var unreadable error
	machine := fsm.New(func(err error) { unreadable = err })
	snapshots, err := r.disk.Snapshots.List()
	if err != nil {
		return nil, err
	}
	if len(snapshots) > 0 {
		meta, contents, err := r.disk.Snapshots.Open(snapshots[0].ID)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(machine.Restore(contents), contents.Close()); err != nil {
			return nil, err
		}
		r.last.index, r.last.term = meta.Index, meta.Term
		r.noteAddress(meta.Configuration)
	}
	end, err := r.disk.Log.LastIndex()
	if err != nil {
		return nil, err
	}
	for r.last.index < end {
		var entry raft.Log
		if err := r.disk.Log.GetLog(r.last.index+1, &entry); err != nil {
			return nil, fmt.Errorf("log entry %d: %w", r.last.index+1, err)
		}
		r.last.index, r.last.term = entry.Index, entry.Term
		switch entry.Type {
		case raft.LogCommand:
			machine.Apply(&entry)
		case raft.LogConfiguration:
			r.noteAddress(raft.DecodeConfiguration(entry.Data))
		}
	}
	return machine.State(), unreadable
}

func (r *Recovery) noteAddress(members raft.Configuration) {
	for _, seat := range members.Servers {
		if disk.NameOf(seat.ID) == r.Name {
			r.last.address = seat.Address
		}
	}
}

// Apply carries out the plan. If it is interrupted, the node refuses to start until
// a recovery has been completed; that one may add its margins to these.
func (r *Recovery) Apply() error {
	// A node that starts at another address records it then.
	address := cmp.Or(r.last.address, raft.ServerAddress(Defaults().Listen))
	return r.disk.Refound(r.To, address, r.last.index+1, r.last.term, r.outcome.Persist)
}

// Close releases the data directory.
func (r *Recovery) Close() error { return r.disk.Close() }
