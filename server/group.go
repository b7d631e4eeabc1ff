package server

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
)

// group is this node's view of the Raft group, and its way to write to the log.
type group struct {
	running         context.Context
	self            raft.ServerID
	fsm             *fsm.FSM
	fail            func(error)
	electionTimeout time.Duration

	// elected, if set, hears of each new leader.
	elected func()

	attached atomic.Pointer[raft.Raft] // Raft calls the transport before NewRaft returns
	current  atomic.Pointer[reign]
	// A lane holds a token for each future that is awaited. Grants have their own,
	// so they never queue behind a fleet of services that is starting.
	applies, grants chan struct{}
	// refusingSince is when Raft began to refuse writes for a transfer, if it does.
	refusingSince atomic.Pointer[time.Time]
}

// reign is a span in which this node knows the same leader, or none.
type reign struct {
	leader  raft.ServerID
	address raft.ServerAddress
	over    context.Context
	end     context.CancelFunc
	// caughtUpIn is the term in which this node, as leader, last passed a barrier.
	caughtUpIn atomic.Uint64
}

func newGroup(running context.Context, self raft.ServerID, machine *fsm.FSM, fail func(error), electionTimeout time.Duration) *group {
	return &group{
		running: running, self: self, fsm: machine, fail: fail, electionTimeout: electionTimeout,
		applies: make(chan struct{}, maxApplies), grants: make(chan struct{}, maxApplies),
	}
}

// attach connects g to Raft. The function that it returns keeps the reign
// current until the node stops.
func (g *group) attach(r *raft.Raft) (follow func()) {
	// A blocking observer would stall Raft, and this kind drops events. So an
	// event is only a cue to look at the state.
	cues := make(chan raft.Observation, 1)
	r.RegisterObserver(raft.NewObserver(cues, false, func(o *raft.Observation) bool {
		_, ok := o.Data.(raft.LeaderObservation)
		return ok
	}))
	g.attached.Store(r)
	g.look()
	return func() {
		for {
			select {
			case <-cues:
				g.look()
			case <-g.running.Done():
				return
			}
		}
	}
}

func (g *group) look() {
	address, leader := g.raft().LeaderWithID()
	old := g.reign()
	if old != nil && old.leader == leader && old.address == address {
		return
	}
	next := &reign{leader: leader, address: address}
	next.over, next.end = context.WithCancel(g.running)
	g.refusingSince.Store(nil)
	g.current.Store(next)
	if leader != "" && g.elected != nil {
		g.elected()
	}
	if old != nil {
		old.end()
	}
}

func (g *group) raft() *raft.Raft { return g.attached.Load() }

func (g *group) reign() *reign { return g.current.Load() }

func (g *group) leads() bool { return g.raft().State() == raft.Leader }

// seats is the latest configuration that this node has seen, committed or not.
func (g *group) seats() []raft.Server { return g.raft().GetConfiguration().Configuration().Servers }

func (g *group) seat(id raft.ServerID) (raft.Server, bool) {
	seats := g.seats()
	if i := slices.IndexFunc(seats, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
		return seats[i], true
	}
	return raft.Server{}, false
}

// leading tells whether this node still leads that member in that term.
func (g *group) leading(id raft.ServerID, address raft.ServerAddress, term uint64) bool {
	if g.raft() == nil || !g.leads() || g.raft().CurrentTerm() != term {
		return false
	}
	seat, seated := g.seat(id)
	return seated && seat.Address == address
}

// await polls until done is true. It is for rare events that Raft does not announce.
func await(ctx context.Context, pause time.Duration, done func() bool) error {
	for !done() {
		if sleep(ctx, pause); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

var errStopping = errors.New("the node is stopping")
