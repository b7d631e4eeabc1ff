package server

import (
	"testing"

	"github.com/hashicorp/raft"
)

func TestConcedingLetsACandidateStandAgainAndCastsNoVote(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 2)
	n := followers[0]
	r := n.group.raft()
	leader.crash()
	first := r.CurrentTerm() + 1
	n.campaign()
	eventually(t, "the node has voted for itself", func() bool { return n.disk.VoteTerm() == first })

	must(t, n.transport.Concede(first))

	if r.State() != raft.Follower || r.CurrentTerm() != first+1 || n.disk.VoteTerm() != first {
		t.Fatalf("the node is a %v in term %d, and last voted in term %d; it stood in term %d", r.State(), r.CurrentTerm(), n.disk.VoteTerm(), first)
	}
	leader.boot()
	n.campaign()
	n.wantNext(1)
}

func TestFollowerWithTheLongerLogSucceedsWhicheverHasTheFirstTurn(t *testing.T) {
	t.Parallel()
	for behind := range 2 {
		leader, followers := startCluster(t, 3)
		followers[behind].crash()
		leader.wantNext(1)
		term := leader.group.raft().CurrentTerm()
		leader.crash()
		followers[behind].boot()

		// The stopped leader's socket stays bound, so no follower finds it dead by itself.
		for _, n := range followers {
			n.tasks.Go(func() { n.succeed(leader.id, term) })
		}

		eventually(t, "the follower that has the grant leads", followers[1-behind].group.leads)
		followers[behind].wantNext(2)
	}
}
