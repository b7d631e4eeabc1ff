package server

import (
	"context"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func (n *testNode) add(newcomer *testNode) error {
	_, err := n.admin.AddMember(n.t.Context(), &pb.AddMemberRequest{Address: newcomer.Address()})
	return err
}

func (n *testNode) expel(leaving *testNode) error {
	_, err := n.admin.RemoveMember(n.t.Context(), &pb.RemoveMemberRequest{Name: leaving.config.Name})
	return err
}

func (n *testNode) wantSeats(want int) {
	n.t.Helper()
	if seats := n.group.seats(); len(seats) != want {
		n.t.Errorf("the members are %v, want %d", seats, want)
	}
}

func TestNewcomerHasNoVoteUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	leader, _ := startCluster(t, 1)
	newcomer := startNode(t, "n2")
	release := holdCommits(t, []*testNode{newcomer})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	admitted := make(chan error, 1)
	go func() { admitted <- leader.admit(ctx, newcomer.describe()) }()
	eventually(t, "the newcomer has a seat", func() bool { return len(leader.group.seats()) == 2 })
	leader.wantNext(1) // a silent second voter would block this
	interrupt()
	wantRefusal(t, <-admitted, rangealloc.ErrPrecondition, "stays a learner")

	release()
	for range 2 {
		must(t, leader.add(newcomer))
		if seat, _ := leader.group.seat(newcomer.id); seat.Suffrage != raft.Voter || seat.ID != newcomer.id {
			t.Fatalf("the newcomer's seat is %+v, want a voter's", seat)
		}
	}
	newcomer.wantNext(2)
}

func TestNodeThatCannotJoinGetsNoSeat(t *testing.T) {
	t.Parallel()
	leader, _ := startCluster(t, 1)
	foreign, _ := startCluster(t, 1)
	down := startNode(t, "n2")
	down.crash()
	wantRefusal(t, leader.add(down), rangealloc.ErrPrecondition, "cannot reach")
	wantRefusal(t, leader.add(foreign), rangealloc.ErrPrecondition, "belongs to cluster "+foreign.disk.ClusterID())
	leader.wantSeats(1)
}

func TestEmptiedMemberIsAStrangerUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	emptied := followers[0]
	emptied.crash()
	emptied.settings.DataDir = t.TempDir()
	emptied.boot()

	leader.wantNext(1)
	wantProblems(t, leader.report(), "has lost its data")
	wantRefusal(t, leader.add(emptied), rangealloc.ErrPrecondition, "a member has that name")
	wantRefusal(t, leader.expel(followers[1]), rangealloc.ErrPrecondition, "no quorum")
	if emptied.disk.ClusterID() != "" || emptied.lastIndex() != 0 {
		t.Fatalf("the stranger took part: %v", emptied.describe())
	}

	must(t, leader.expel(emptied))
	must(t, leader.add(emptied))
	awaitReplicas(leader, followers...)
	wantProblems(t, leader.report())
	emptied.wantNext(2)
}

func TestRemovedLeaderHandsOverAndTellsItsCallers(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	must(t, leader.expel(leader))
	followers[0].wantNext(1)
	followers[1].wantNext(2)
	followers[0].wantSeats(2)
	must(t, leader.Err())
	eventually(t, "the old leader knows of its removal", func() bool { return leader.checkSeated() != nil })
	leader.wantReadiness("removed")
}

func TestTransferReturnsOnceTheNamedMemberLeads(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	heir := followers[1]
	for range 2 {
		reply, err := followers[0].admin.TransferLeadership(t.Context(), &pb.TransferLeadershipRequest{Name: heir.config.Name})
		if reply.GetLeader() != heir.config.Name || !heir.group.leads() {
			t.Fatalf("got %v and error %v, want %s in office", reply, err, heir.config.Name)
		}
	}
	leader.wantNext(1)
}

func TestCheckNewcomer(t *testing.T) {
	leader := described("n1/a", "c1", "n1/a", "n2/b")
	squatter, outdated := described("n3/c", ""), described("n3/c", "")
	squatter.Address, outdated.NewestFormat = "n2:7400", 0
	for name, test := range map[string]struct {
		node             *pb.DescribeNodeResponse
		leaving, refusal string
	}{
		"empty":                      {node: described("n3/c", "")},
		"already seated":             {node: described("n2/b", "c1")},
		"removed earlier":            {node: described("n3/c", "c1")},
		"another cluster's":          {node: described("n3/c", "c2"), refusal: "belongs to cluster c2"},
		"too old a build":            {node: outdated, refusal: "upgrade it first"},
		"a member's name":            {node: described("n2/new", ""), refusal: "allot member replace n2 n2:7400"},
		"a member's address":         {node: squatter, refusal: "member n2 has its address"},
		"the name of one leaving":    {node: described("n2/new", ""), leaving: "n2"},
		"the address of one leaving": {node: squatter, leaving: "n2"},
		"while another leaves":       {node: squatter, leaving: "n1", refusal: "member n2 has its address"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := checkNewcomer(leader, test.node, test.leaving); test.refusal == "" {
				must(t, err)
			} else {
				wantRefusal(t, err, rangealloc.ErrPrecondition, test.refusal)
			}
		})
	}
}

// choice is a row for a function that picks one of the members, or refuses.
type choice struct{ members, name, want, refusal string }

func checkChoices(t *testing.T, choose func([]member, raft.ServerID, string) (member, error), tests []choice) {
	for _, test := range tests {
		t.Run(test.members+"/"+test.name, func(t *testing.T) {
			if got, err := choose(surveyed(t, test.members), leaderID, test.name); test.refusal != "" {
				wantRefusal(t, err, rangealloc.ErrPrecondition, test.refusal)
			} else if err != nil || got.name() != test.want {
				t.Errorf("got %q and error %v, want %s", got.name(), err, test.want)
			}
		})
	}
	_, err := choose(surveyed(t, "ok ok"), leaderID, "n9")
	wantRefusal(t, err, rangealloc.ErrNotFound, `no member is called "n9"; the members are n1, n2`)
}

func TestCheckRemoval(t *testing.T) {
	checkChoices(t, checkRemoval, []choice{
		{members: "ok ok ok", name: "n2", want: "n2"},
		{members: "ok ok ok", name: "n1", want: "n1"},
		{members: "ok ok", name: "n2", want: "n2"},
		{members: "ok ok down", name: "n3", want: "n3"},
		{members: "ok ok ok down", name: "n2", want: "n2"},
		{members: "ok ok down learner", name: "n4", want: "n4"},
		{members: "ok ok down+learner", name: "n2", want: "n2"},
		{members: "ok ok down", name: "n2", refusal: "remove n3 first"},
		{members: "ok ok leaderless", name: "n1", refusal: "remove n3 first"},
		{members: "ok ok down learner", name: "n2", refusal: "remove n3 first"},
		{members: "ok ok ok down down", name: "n2", refusal: "n4 and n5 unreachable"},
		{members: "ok learner", name: "n1", refusal: "only voter"},
	})
}

func TestCheckReplacement(t *testing.T) {
	for _, test := range []struct {
		what, name, newcomer string
		removeFirst          bool
		refusal              string
	}{
		{what: "a new name", name: "n3", newcomer: "n4/d", removeFirst: true},
		{what: "a wiped node", name: "n3", newcomer: "n3/z", removeFirst: true},
		{what: "a wiped node, once it is seated", name: "n3", newcomer: "n3/c"},
		{what: "a wiped node, once its old self is removed", name: "n4", newcomer: "n4/z"},
		{what: "a new name, once it is seated", name: "n4", newcomer: "n3/c"},
		{what: "an unknown member", name: "n9", newcomer: "n4/d", refusal: "allot member add"},
		{what: "one member for another", name: "n3", newcomer: "n2/b", refusal: "a member already"},
	} {
		t.Run(test.what, func(t *testing.T) {
			removeFirst, err := checkReplacement(surveyed(t, "ok ok learner"), test.name, described(test.newcomer, ""))
			if test.refusal == "" {
				must(t, err)
			} else {
				wantError(t, err, test.refusal)
			}
			if removeFirst != test.removeFirst {
				t.Errorf("removeFirst is %t", removeFirst)
			}
		})
	}
}

func TestChooseHeir(t *testing.T) {
	checkChoices(t, chooseHeir, []choice{
		{members: "ok trailing ok", want: "n3"},
		{members: "ok ok trailing", want: "n2"},
		{members: "ok down draining learner leaderless behind", want: "n6"},
		{members: "ok trailing ok", name: "n2", want: "n2"},
		{members: "ok", refusal: "no other voter"},
		{members: "ok down learner", refusal: "no other voter"},
		{members: "ok down ok", name: "n2", refusal: "n2 cannot lead"},
		{members: "ok learner ok", name: "n2", refusal: "n2 cannot lead"},
		{members: "ok draining ok", name: "n2", refusal: "n2 cannot lead"},
	})
}
