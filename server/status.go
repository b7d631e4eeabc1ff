package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/version"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const (
	// maxHealthyLag allows for the entries that a busy leader commits while the
	// members' answers are on their way.
	maxHealthyLag      = 1000
	maxReportedRewinds = 100
)

func (s *service) DescribeNode(_ context.Context, req *pb.DescribeNodeRequest) (*pb.DescribeNodeResponse, error) {
	node := s.describe()
	if !req.GetDigest() {
		return node, nil
	}
	state := s.fsm.State()
	digest, err := state.Digest()
	node.StateIndex, node.StateDigest = state.Index(), digest
	return node, err
}

func (n *Node) describe() *pb.DescribeNodeResponse {
	r := n.group.raft()
	_, leader := r.LeaderWithID()
	node := &pb.DescribeNodeResponse{
		Name: n.config.Name, Id: string(n.id), Address: n.config.Advertise, ClusterId: n.disk.ClusterID(),
		Version: version.String(), NewestFormat: uint32(fsm.NewestFormat), Format: uint32(n.fsm.Format()),
		LeaderId: string(leader), Term: r.CurrentTerm(), CommitIndex: r.CommitIndex(), AppliedIndex: r.AppliedIndex(),
		Open: n.fsm.Admit("") == nil, Draining: n.draining.Load(),
	}
	for _, seat := range n.group.seats() {
		node.Seats = append(node.Seats, &pb.Seat{Id: string(seat.ID), Address: string(seat.Address), Voter: seat.Suffrage == raft.Voter})
	}
	return node
}

func (s *service) GetStatus(ctx context.Context, _ *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	return s.status(ctx, func(string) bool { return true })
}

// status names only the sequences that the caller sees.
func (n *Node) status(ctx context.Context, sees func(sequence string) bool) (*pb.GetStatusResponse, error) {
	if err := n.checkSeated(); err != nil {
		return nil, err
	}
	members := n.survey(ctx)
	// This node may have missed a change of members, even its own removal.
	if leader := leaderAmong(members); leader.node != nil {
		if !seats(leader.node, string(n.id)) {
			return nil, errRemoved
		}
		if current := serversOf(leader.node); !slices.Equal(current, n.group.seats()) {
			members = n.askAll(ctx, current)
		}
	}
	report := diagnose(members)
	report.ClusterId = n.disk.ClusterID()
	report.Problems = append(report.Problems, rewinds(n.fsm.State(), sees)...)
	return report, nil
}

// diagnose turns what the members said into a report.
func diagnose(members []member) *pb.GetStatusResponse {
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.name(), b.name()) })
	leader := leaderAmong(members)
	if live, voters := countVoters(members); live <= voters/2 {
		leader = member{} // it has not noticed yet
	}
	var committed uint64
	for _, m := range members {
		committed = max(committed, m.node.GetCommitIndex())
	}
	report := &pb.GetStatusResponse{Leader: leader.name()}
	if problem := clusterProblem(members, leader); problem != nil {
		report.Problems = append(report.Problems, problem)
	}
	for _, m := range members {
		row := &pb.Member{Name: m.name(), Id: string(m.ID), Address: string(m.Address), Role: role(m, leader), Version: m.node.GetVersion()}
		if m.node != nil {
			row.Lag = committed - min(committed, m.node.GetAppliedIndex())
		}
		row.Healthy = m.follows(leader.ID) && row.GetLag() <= maxHealthyLag
		report.Members = append(report.Members, row)
		if problem := memberProblem(m, leader, row.GetLag()); problem != nil {
			report.Problems = append(report.Problems, problem)
		}
	}
	return report
}

// leaderAmong is the member that claims the office in the latest term, if any does.
func leaderAmong(members []member) (leader member) {
	for _, m := range members {
		if m.follows(m.ID) && m.node.GetTerm() > leader.node.GetTerm() {
			leader = m
		}
	}
	return leader
}

func serversOf(node *pb.DescribeNodeResponse) (servers []raft.Server) {
	for _, seat := range node.GetSeats() {
		server := raft.Server{ID: raft.ServerID(seat.GetId()), Address: raft.ServerAddress(seat.GetAddress()), Suffrage: raft.Nonvoter}
		if seat.GetVoter() {
			server.Suffrage = raft.Voter
		}
		servers = append(servers, server)
	}
	return servers
}

func role(m, leader member) string {
	switch {
	case m.node == nil:
		return "unreachable"
	case m.ID == leader.ID:
		return "leader"
	case m.votes():
		return "follower"
	}
	return "learner"
}

func countVoters(members []member) (live, voters int) {
	for _, m := range members {
		if m.votes() {
			voters++
			if m.node != nil {
				live++
			}
		}
	}
	return live, voters
}

func clusterProblem(members []member, leader member) *pb.Problem {
	switch live, voters := countVoters(members); {
	case live <= voters/2:
		return &pb.Problem{
			Summary: fmt.Sprintf("no quorum: %d of %d voters answer, and %d are needed", live, voters, voters/2+1),
			Remedy:  "start the others on their own data directories; only if they are lost for good, run allot recover on a survivor",
		}
	case leader.node == nil:
		return &pb.Problem{
			Summary: "no leader, although a majority answers",
			Remedy:  "an election takes a second or two; if this lasts, check that the members reach each other, and read their logs",
		}
	case !leader.node.GetOpen():
		return &pb.Problem{Summary: "the cluster's initialisation is not complete", Remedy: "run the same allot init again"}
	}
	return nil
}

func memberProblem(m, leader member, lag uint64) *pb.Problem {
	problem := func(summary, remedy string) *pb.Problem {
		return &pb.Problem{Summary: m.name() + " " + summary, Remedy: remedy}
	}
	switch {
	case m.stranger != nil && m.stranger.GetClusterId() == "":
		return problem("has lost its data: an empty node answers at its address", fmt.Sprintf("allot member replace %s %s --yes", m.name(), m.Address))
	case m.node == nil:
		return problem("is unreachable: "+m.err.Error(), fmt.Sprintf("start it; if it is gone for good, run: allot member replace %s ADDRESS --yes", m.name()))
	case m.node.GetAddress() != "" && m.node.GetAddress() != string(m.Address):
		return problem(fmt.Sprintf("has moved to %s, which is not recorded yet", m.node.GetAddress()),
			"give it a few seconds; if another member is recorded at that address, move one of the two to a free address first")
	case leader.node == nil:
		return nil
	case !m.follows(leader.ID):
		return problem("does not hear from the leader", fmt.Sprintf("check that %s can reach %s", leader.name(), m.Address))
	case lag > maxHealthyLag:
		return problem(fmt.Sprintf("is %d log entries behind", lag), "give it time; if the lag does not fall, check its disk and network")
	case !m.votes():
		return problem("is a learner, and has no vote", fmt.Sprintf("allot member add %s", m.Address))
	}
	return nil
}

func rewinds(state *fsm.State, sees func(string) bool) (problems []*pb.Problem) {
	for sequence := range state.Sequences("") {
		if sequence.Rewound != nil && sees(sequence.Name) && len(problems) < maxReportedRewinds {
			problems = append(problems, &pb.Problem{
				Summary: fmt.Sprintf("sequence %s was rewound: a caller had seen ID %d before the cluster granted it", sequence.Name, *sequence.Rewound),
				Remedy: fmt.Sprintf("allot sequence advance %s --past %d --yes (or past the highest ID in use, if that is higher)",
					sequence.Name, *sequence.Rewound),
			})
		}
	}
	return problems
}
