package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/disk"
)

func (s *service) TransferLeadership(ctx context.Context, req *pb.TransferLeadershipRequest) (*pb.TransferLeadershipResponse, error) {
	return onLeader(ctx, s, onlyOnce, req, func() (*pb.TransferLeadershipResponse, error) {
		reply := new(pb.TransferLeadershipResponse)
		return reply, s.changeMembers(ctx, func() (err error) {
			reply.Leader, err = s.transfer(ctx, req.GetName())
			return err
		})
	})
}

// transfer hands leadership to the member of that name, or to the best one, and
// returns the name of the new leader.
func (n *Node) transfer(ctx context.Context, name string) (string, error) {
	if name == n.config.Name {
		return name, nil
	}
	heir, err := chooseHeir(n.survey(ctx), n.id, name)
	if err != nil {
		return "", err
	}
	if _, err := commit(ctx, n.group, func() raft.Future { return n.group.raft().LeadershipTransferToServer(heir.ID, heir.Address) }); err != nil {
		return "", err
	}
	// Raft reports success as soon as this node is out of office, whoever got in.
	waiting, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	reign := n.group.reign()
	for ; reign.leader == "" || reign.leader == n.id; reign = n.group.reign() {
		select {
		case <-reign.over.Done():
			if n.running.Err() != nil {
				return "", errStopping
			}
		case <-waiting.Done():
			return "", rangealloc.ErrPrecondition.Errorf("%s did not take over; see allot status", heir.name())
		}
	}
	leader := disk.NameOf(reign.leader)
	if name != "" && leader != name {
		return "", rangealloc.ErrPrecondition.Errorf("%s won the election in place of %s; try again", leader, name)
	}
	n.audit(ctx, "handed over leadership", "to", reign.leader)
	return leader, nil
}

// chooseHeir names a live voter. Left to choose, Raft may pick a dead one.
func chooseHeir(members []member, leader raft.ServerID, name string) (member, error) {
	unfit := func(m member) bool { return m.ID == leader || !m.votes() || !m.follows(leader) || m.node.GetDraining() }
	if name != "" {
		heir, err := named(members, name)
		if err == nil && unfit(heir) {
			err = rangealloc.ErrPrecondition.Errorf("%s cannot lead: it is unreachable, stopping, or a learner; see allot status", name)
		}
		return heir, err
	}
	fit := slices.DeleteFunc(slices.Clone(members), unfit)
	if len(fit) == 0 {
		return member{}, rangealloc.ErrPrecondition.Errorf("no other voter is fit to lead; see allot status")
	}
	return slices.MaxFunc(fit, func(a, b member) int { return cmp.Compare(a.node.GetAppliedIndex(), b.node.GetAppliedIndex()) }), nil
}
