package server

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// survivor returns a stopped follower that knows of ID 1 from a snapshot and of ID 2
// from its log, and the leader, which is stopped too.
func survivor(t *testing.T) (n, lost *testNode) {
	t.Helper()
	leader, followers := startCluster(t, 2)
	n = followers[0]
	leader.wantNext(1)
	awaitReplicas(leader, n)
	must(t, n.group.raft().Snapshot().Error())
	leader.wantNext(2)
	n.crash()
	leader.crash()
	return n, leader
}

func (n *testNode) planRecovery(margin uint64) *Recovery {
	n.t.Helper()
	plan, err := PlanRecovery(n.settings.DataDir, fsm.Margins{All: &margin})
	must(n.t, err)
	return plan
}

func (n *testNode) recoverAndBoot(margin uint64) {
	n.t.Helper()
	plan := n.planRecovery(margin)
	must(n.t, errors.Join(plan.Apply(), plan.Close()))
	n.boot()
}

func TestRecoveredNodeGrantsPastTheMarginAndGrowsAgain(t *testing.T) {
	t.Parallel()
	n, lost := survivor(t)
	ancestor := n.disk.ClusterID()

	n.recoverAndBoot(100)
	n.wantNext(103)
	must(t, n.fsm.Admit(ancestor))
	_, err := n.allocator.CreateSequence(t.Context(), &pb.CreateSequenceRequest{Name: "new"})
	wantRefusal(t, err, rangealloc.ErrPrecondition, "explicit --start")

	lost.boot()
	wantRefusal(t, n.add(lost), rangealloc.ErrPrecondition, "belongs to cluster "+ancestor)
	newcomer := startNode(t, "n3")
	must(t, n.add(newcomer))
	awaitReplicas(n, newcomer)
	newcomer.wantNext(104)
}

func TestPlanningARecoveryChangesNothing(t *testing.T) {
	t.Parallel()
	n, lost := survivor(t)
	id, clusterID := n.id, n.disk.ClusterID()

	plan := n.planRecovery(100)
	must(t, plan.Close())

	if plan.From != clusterID || plan.To == clusterID || len(plan.Moves) != 1 || plan.Moves[0].After.Next != 103 {
		t.Errorf("the plan is %+v", plan)
	}
	n.boot()
	lost.boot()
	n.campaign()
	n.wantNext(3)
	if n.id != id || n.disk.ClusterID() != clusterID {
		t.Errorf("the node has become %v", n.describe())
	}
}

func TestRecoveryInterruptedAfterAnyWriteBarsTheNodeUntilItIsRunAgain(t *testing.T) {
	t.Parallel()
	// Once the snapshot is in place, the first margin counts too.
	for name, test := range map[string]struct {
		writes func(*Recovery, raft.SnapshotSink) error
		want   int64
	}{
		"the identity": {func(_ *Recovery, sink raft.SnapshotSink) error { return sink.Cancel() }, 103},
		"part of the snapshot": {func(_ *Recovery, sink raft.SnapshotSink) error {
			_, err := sink.Write(make([]byte, 1<<16))
			return err
		}, 103},
		"the snapshot": {func(r *Recovery, sink raft.SnapshotSink) error { return r.outcome.Persist(sink) }, 203},
		"the trimming of the log": {func(r *Recovery, sink raft.SnapshotSink) error {
			return errors.Join(r.outcome.Persist(sink), r.disk.Log.DeleteRange(0, math.MaxUint64))
		}, 203},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, _ := survivor(t)
			ancestor := n.disk.ClusterID()
			plan := n.planRecovery(100)
			wantError(t, plan.disk.Refound(plan.To, plan.last.address, plan.last.index+1, plan.last.term, func(sink raft.SnapshotSink) error {
				must(t, test.writes(plan, sink))
				return errors.New("power cut")
			}), "power cut")
			must(t, plan.Close())

			n.settings.Listener = n.listen()
			_, err := Start(n.settings)
			wantError(t, err, "run allot recover again")

			n.recoverAndBoot(100)
			n.wantNext(test.want)
			must(t, n.fsm.Admit(ancestor))
			n.crash()
			n.boot()
			n.wantNext(test.want + 1)
		})
	}
}

func TestRecoveryRefusesADirectoryThatItCannotUse(t *testing.T) {
	t.Parallel()
	running, _ := startCluster(t, 1)
	empty := startNode(t, "n1")
	empty.crash()
	missing := filepath.Join(t.TempDir(), "mistyped")
	for phrase, dir := range map[string]string{
		"in use by another": running.config.DataDir, "never saw its cluster": empty.config.DataDir, "holds no node": missing,
	} {
		_, err := PlanRecovery(dir, fsm.Margins{All: new(uint64(1))})
		wantError(t, err, phrase)
	}
	if _, err := os.Stat(missing); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the mistyped directory was created: %v", err)
	}
	empty.boot() // the refusal has released it
}
