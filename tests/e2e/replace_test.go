package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

// wantVote requires that the node counts: with another of three gone, no grant
// commits without it.
func (s scene) wantVote(node *cluster.Node) {
	s.t.Helper()
	s.wantMembers(s.Running()...)
	must(s.t, s.Running(node)[0].Kill())
	s.allot("lease", "orders")
}

func TestUnderLoadADeadLeaderIsReplacedByANewNode(t *testing.T) {
	s := threeNodes(t)
	traffic := s.startLoad()
	dead := s.leader()
	must(t, dead.Kill())
	newcomer := s.startNode()

	for range 2 {
		s.allot("member", "replace", dead.Name, newcomer.Address, "--yes")
	}

	s.wantVote(newcomer)
	must(t, traffic.AwaitGrants(s.ctx, 10))
	s.finish(traffic)
	must(t, s.AwaitSameState(s.ctx))
}

func TestWipedNodeIsReplacedByTheCommandThatStatusGives(t *testing.T) {
	s := threeNodes(t)
	traffic := s.startLoad()
	wiped := s.leader()
	must(t, wiped.Wipe())
	must(t, wiped.Start(s.ctx))
	must(t, traffic.AwaitGrants(s.ctx, 1))
	s.wantEmpty(wiped)

	problems := s.parseReport(s.allot("status", "--json")).Problems
	if len(problems) != 1 || !strings.Contains(problems[0].Summary, wiped.Name+" has lost its data") {
		t.Fatalf("the problems are %+v", problems)
	}
	s.allot(strings.Fields(problems[0].Remedy)[1:]...)

	s.wantVote(wiped)
	must(t, traffic.AwaitGrants(s.ctx, 10))
	s.finish(traffic)
	must(t, s.AwaitSameState(s.ctx))
}

func TestReplacementInterruptedAfterTheRemovalCanBeRunAgain(t *testing.T) {
	s := threeNodes(t)
	s.allot("sequence", "create", "orders")
	wiped := s.Running(s.leader())[0]
	must(t, wiped.Wipe())
	must(t, wiped.Start(s.ctx))
	s.allot("member", "remove", wiped.Name, "--yes")

	s.allot("member", "replace", wiped.Name, wiped.Address, "--yes")

	s.wantVote(wiped)
}

func TestReplacementInterruptedDuringTheCatchUpCanBeRunAgain(t *testing.T) {
	s := emptyScene(t)
	// Raft dials the newcomer in vain, so it stays a learner.
	must(t, s.Form(s.ctx, 3, "--peer", "n4="+s.vacantAddress()))
	s.allot("sequence", "create", "orders")
	dead := s.Running(s.leader())[0]
	must(t, dead.Kill())
	members := s.Running()
	newcomer := s.startNode()
	replace := []string{"member", "replace", dead.Name, newcomer.Address, "--yes"}

	running, interrupt := context.WithCancel(s.ctx)
	defer interrupt()
	interrupted := make(chan error, 1)
	go func() {
		_, err := s.Output(running, replace...)
		interrupted <- err
	}()
	s.awaitSeat(newcomer.Name, newcomer.Address, members...)
	interrupt()
	if <-interrupted == nil {
		t.Fatal("the replacement succeeded with a node that has no log")
	}
	for _, node := range members {
		must(t, node.Kill())
		node.Flags = nil
		must(t, node.Start(s.ctx))
	}

	s.allot(replace...)

	s.wantVote(newcomer)
}
