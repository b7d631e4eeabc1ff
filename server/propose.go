package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/rangealloc"
)

const (
	// maxApplies bounds the entries in flight, in each lane.
	maxApplies = 8
	// commitTimeout bounds the wait for a future, which Raft may never answer.
	commitTimeout = 10 * time.Second
	// A transfer ends within two election timeouts. One that has not after this
	// many never will.
	stuckTransferTimeouts = 25
)

var errNotLeader = rangealloc.ErrNotReady.Errorf("the leadership is changing")

// propose commits a command, and returns what the state machine made of it.
func (g *group) propose(ctx context.Context, command fsm.Command) (fsm.Result, error) {
	return g.proposeIn(ctx, g.fsm.Format(), command)
}

func (g *group) proposeIn(ctx context.Context, format fsm.Format, command fsm.Command) (fsm.Result, error) {
	entry, err := fsm.Encode(format, command)
	if err != nil {
		return fsm.Result{}, err
	}
	lane := g.applies
	if _, grants := command.(*fsm.Allocate); grants {
		lane = g.grants
	}
	future, err := commitIn(ctx, g, lane, func() raft.ApplyFuture { return g.raft().Apply(entry, commitTimeout) })
	if err != nil {
		return fsm.Result{}, err
	}
	result := future.Response().(fsm.Result)
	return result, result.Err
}

// read returns a state that holds every command committed before the call. It
// writes a barrier to the log: VerifyLeader would not wait for the state machine.
func (g *group) read(ctx context.Context) (*fsm.State, error) {
	if _, err := commit(ctx, g, func() raft.Future { return g.raft().Barrier(commitTimeout) }); err != nil {
		return nil, err
	}
	return g.fsm.State(), nil
}

// catchUp is a cheap read for a leader: it waits only for what earlier leaders committed.
func (g *group) catchUp(ctx context.Context) error {
	reign, term := g.reign(), g.raft().CurrentTerm()
	if g.leads() && reign.caughtUpIn.Load() == term {
		return nil
	}
	if _, err := g.read(ctx); err != nil {
		return err
	}
	reign.caughtUpIn.Store(term)
	return nil
}

// commit starts a Raft operation and waits for it. Unless the error is
// ErrNotReady, the operation may have taken effect all the same.
func commit[F raft.Future](ctx context.Context, g *group, start func() F) (F, error) {
	return commitIn(ctx, g, g.applies, start)
}

func commitIn[F raft.Future](ctx context.Context, g *group, lane chan struct{}, start func() F) (F, error) {
	var none, future F
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	select {
	case lane <- struct{}{}:
	case <-ctx.Done():
		return none, rangealloc.ErrNotReady.Errorf("the leader is busy with earlier writes")
	case <-g.running.Done():
		return none, errNotLeader
	}
	answered := make(chan error, 1)
	go func() {
		future = start()
		answered <- future.Error()
		<-lane
	}()
	select {
	case err := <-answered:
		return future, g.explain(err)
	case <-ctx.Done():
		return none, fmt.Errorf("the write was not committed in time: %w", ctx.Err())
	case <-g.running.Done():
		return none, errStopping
	}
}

// explain sorts Raft's errors into those that mean "not in the log" and the rest.
func (g *group) explain(err error) error {
	if !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		g.refusingSince.Store(nil)
		if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrEnqueueTimeout) {
			return errNotLeader
		}
		return err
	}
	// An interrupted transfer can leave Raft refusing writes until it is restarted.
	g.refusingSince.CompareAndSwap(nil, new(time.Now()))
	if since := g.refusingSince.Load(); since != nil && time.Since(*since) > stuckTransferTimeouts*g.electionTimeout {
		g.fail(errors.New("a leadership transfer is stuck, and Raft refuses all writes; start the node again"))
	}
	return errNotLeader
}
