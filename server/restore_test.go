package server

import (
	"bytes"
	"testing"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func (n *testNode) backup(margin uint64) *pb.Restore {
	n.t.Helper()
	reply, err := n.admin.Backup(n.t.Context(), &pb.BackupRequest{})
	must(n.t, err)
	return &pb.Restore{File: reply.GetFile(), Margin: &margin}
}

func TestBackupFromAFollowerIsRestoredAsADescendantOnce(t *testing.T) {
	t.Parallel()
	old, followers := startCluster(t, 2)
	old.wantNext(1)
	backup := followers[0].backup(100)
	nodes, addresses := startNodes(t, 3)

	for run, created := range []bool{true, false} {
		reply, err := nodes[run].initialiseFrom(backup, addresses)
		must(t, err)
		if reply.GetCreated() != created || reply.GetClusterId() == old.disk.ClusterID() {
			t.Errorf("run %d on a backup of %s gave %v", run, old.disk.ClusterID(), reply)
		}
		nodes[2].wantNext(int64(102 + run))
	}

	_, err := nodes[0].allocator.Allocate(t.Context(), &pb.AllocateRequest{Sequence: "orders", ClusterId: old.disk.ClusterID()})
	must(t, err)
	_, err = old.allocator.Allocate(t.Context(), &pb.AllocateRequest{Sequence: "orders", ClusterId: nodes[0].disk.ClusterID()})
	wantRefusal(t, err, rangealloc.ErrWrongCluster, "does not descend")
	backup.Margin = new(uint64(99))
	_, err = nodes[0].initialiseFrom(backup, addresses)
	wantRefusal(t, err, rangealloc.ErrPrecondition, "already initialised")
}

func TestRefusedRestoreLeavesTheNodeEmpty(t *testing.T) {
	t.Parallel()
	old, _ := startCluster(t, 1)
	n := startNode(t, "n1")
	for phrase, spoil := range map[string]func(*pb.Restore){
		"truncated":            func(r *pb.Restore) { r.File = r.File[:len(r.File)/2] },
		"altered":              func(r *pb.Restore) { r.File = bytes.Replace(r.File, []byte("orders"), []byte("others"), 1) },
		"run a newer allot":    func(r *pb.Restore) { r.File = bytes.Replace(r.File, []byte(`"format": 1`), []byte(`"format": 200`), 1) },
		"a margin is required": func(r *pb.Restore) { r.Margin = nil },
		"no such sequence":     func(r *pb.Restore) { r.Margins = map[string]uint64{"order": 1} },
	} {
		backup := old.backup(100)
		spoil(backup)
		_, err := n.initialiseFrom(backup, []string{n.Address()})
		wantRefusal(t, err, rangealloc.ErrInvalid, phrase)
		if n.disk.ClusterID() != "" || n.lastIndex() != 0 {
			t.Fatalf("after %v, the node is %v", err, n.describe())
		}
	}
}

func TestRestoreCutShortByACrashIsCompletedOnlyByARestore(t *testing.T) {
	t.Parallel()
	old, _ := startCluster(t, 1)
	backup := old.backup(100)
	plan, err := checkRestore(backup)
	must(t, err)
	n := startNode(t, "n1")
	must(t, n.bootstrap([]*pb.DescribeNodeResponse{n.describe()}))
	eventually(t, "the node leads", n.group.leads)
	state, _, err := plan.backup.State.Descendant(n.disk.ClusterID(), plan.margins)
	must(t, err)
	steps := state.Restoration(plan.origin)
	for _, command := range steps[:len(steps)-1] {
		_, err := n.group.propose(t.Context(), command)
		must(t, err)
	}
	n.crash()
	n.boot()

	_, err = n.initialise([]string{n.Address()})
	wantRefusal(t, err, rangealloc.ErrPrecondition, "run allot init --restore again")
	wantError(t, n.ready(t.Context()), "not complete")

	_, err = n.initialiseFrom(backup, []string{n.Address()})
	must(t, err)
	n.wantNext(101)
}
