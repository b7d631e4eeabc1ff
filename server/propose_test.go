package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
)

func TestOnlyThreeOfRaftsErrorsPromiseThatNothingWasDone(t *testing.T) {
	for err, want := range map[error]bool{
		raft.ErrNotLeader:                    true,
		raft.ErrEnqueueTimeout:               true,
		raft.ErrLeadershipTransferInProgress: true,
		raft.ErrLeadershipLost:               false,
		raft.ErrRaftShutdown:                 false,
		raft.ErrAbortedByRestore:             false,
	} {
		g := &group{electionTimeout: never}
		if got := g.explain(err); got == nil || wire.NothingDone(got) != want {
			t.Errorf("%v became %v; want NothingDone to be %t", err, got, want)
		}
	}
}

type hungFuture <-chan struct{}

func (f hungFuture) Error() error {
	<-f
	return nil
}

func TestFuturesThatHangAreGivenUpAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, started := newGroup(t.Context(), "n1", nil, nil, time.Second), make(chan struct{}, maxApplies+1)
		hang := func() error {
			_, err := commit(t.Context(), g, func() hungFuture {
				started <- struct{}{}
				return t.Context().Done()
			})
			return err
		}
		for range maxApplies {
			wantRefusal(t, hang(), wire.ErrUnknownOutcome, "not committed in time")
		}
		wantRefusal(t, hang(), rangealloc.ErrNotReady, "busy")
		if len(started) != maxApplies {
			t.Errorf("%d operations were started, want %d", len(started), maxApplies)
		}
	})
}

func TestOnlyATransferThatNeverEndsFailsTheNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failure error
		g := newGroup(t.Context(), "n1", nil, func(err error) { failure = err }, time.Second)
		refuseFor := func(seconds int) {
			for range seconds {
				_ = g.explain(raft.ErrLeadershipTransferInProgress)
				time.Sleep(time.Second)
			}
		}
		refuseFor(stuckTransferTimeouts)
		must(t, g.explain(nil))
		refuseFor(stuckTransferTimeouts)
		must(t, failure)
		refuseFor(2)
		wantError(t, failure, "transfer is stuck")
	})
}

func TestGrantsDoNotQueueBehindOtherWrites(t *testing.T) {
	t.Parallel()
	n, _ := startCluster(t, 1)
	for range maxApplies {
		n.group.applies <- struct{}{}
	}
	n.wantNext(1)
}
