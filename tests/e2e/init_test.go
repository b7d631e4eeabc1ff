package e2e

import (
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

func TestRepeatingInitChangesNothing(t *testing.T) {
	s := threeNodes(t)
	id := s.describe(s.leader()).GetClusterId()
	s.allot("sequence", "create", "orders")
	s.wantLease("1 100")

	s.allot("init")

	for _, node := range s.Nodes() {
		if got := s.describe(node).GetClusterId(); got != id || got == "" {
			t.Errorf("%s is in cluster %q, and was in %q", node.Name, got, id)
		}
	}
	s.wantMembers(s.Nodes()...)
	s.wantLease("101 200")
}

func TestInitRefusesAMixOfEmptyAndInitialisedNodes(t *testing.T) {
	s := threeNodes(t)
	members := s.Nodes()
	stranger := s.startNode()

	// The first endpoint is the one that is asked, so each kind of node gets its turn.
	for _, endpoints := range [][]string{
		{members[0].Address, members[1].Address, stranger.Address},
		{stranger.Address, members[0].Address, members[1].Address},
	} {
		s.refused(stranger.Name+" is empty", "member add")(s.Run(s.ctx, "init", "--endpoints", strings.Join(endpoints, ",")))
	}

	s.wantEmpty(stranger)
	s.wantMembers(members...)
}

func TestInitDoesNotTakeAWipedNodeForItsOldSelf(t *testing.T) {
	s := threeNodes(t)
	wiped := s.Running(s.leader())[0]
	must(t, wiped.Wipe())
	must(t, wiped.Start(s.ctx))

	s.refused(wiped.Name)(s.Run(s.ctx, "init"))

	s.wantEmpty(wiped)
}

func (s scene) wantEmpty(node *cluster.Node) {
	s.t.Helper()
	if id := s.describe(node).GetClusterId(); id != "" {
		s.t.Errorf("%s has joined cluster %s", node.Name, id)
	}
}

// wantLease takes 100 IDs of the sequence "orders".
func (s scene) wantLease(want string) {
	s.t.Helper()
	if got := strings.TrimSpace(s.allot("lease", "orders", "--count", "100")); got != want {
		s.t.Errorf("leased %q, want %q", got, want)
	}
}
