package server

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/disk"
)

// catchUpStall is how long a learner may go without applying anything.
const catchUpStall = 30 * time.Second

func (s *service) AddMember(ctx context.Context, req *pb.AddMemberRequest) (*pb.AddMemberResponse, error) {
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.AddMemberResponse, error) {
		reply := new(pb.AddMemberResponse)
		return reply, s.changeMembers(ctx, func() error {
			node, err := s.contact(ctx, req.GetAddress())
			if err != nil {
				return err
			}
			reply.Name = node.GetName()
			if err := checkNewcomer(s.describe(), node, ""); err != nil {
				return err
			}
			return s.admit(ctx, node)
		})
	})
}

func (s *service) RemoveMember(ctx context.Context, req *pb.RemoveMemberRequest) (*pb.RemoveMemberResponse, error) {
	return onLeader(ctx, s, onlyOnce, req, func() (*pb.RemoveMemberResponse, error) {
		return &pb.RemoveMemberResponse{}, s.changeMembers(ctx, func() error { return s.remove(ctx, req.GetName()) })
	})
}

// ReplaceMember is a removal and then an addition, since two members can share
// neither a name nor an address. The newcomer is checked before either.
func (s *service) ReplaceMember(ctx context.Context, req *pb.ReplaceMemberRequest) (*pb.ReplaceMemberResponse, error) {
	return onLeader(ctx, s, mayRepeat, req, func() (*pb.ReplaceMemberResponse, error) {
		reply := new(pb.ReplaceMemberResponse)
		return reply, s.changeMembers(ctx, func() error {
			node, err := s.contact(ctx, req.GetAddress())
			if err != nil {
				return err
			}
			reply.Name = node.GetName()
			if err := checkNewcomer(s.describe(), node, req.GetName()); err != nil {
				return err
			}
			removeFirst, err := checkReplacement(s.survey(ctx), req.GetName(), node)
			if err == nil && removeFirst {
				err = s.remove(ctx, req.GetName())
			}
			if err != nil {
				return err
			}
			return s.admit(ctx, node)
		})
	})
}

// checkReplacement tells whether the old member is still to be removed. It is not
// if an earlier, interrupted call has done that.
func checkReplacement(members []member, name string, node *pb.DescribeNodeResponse) (removeFirst bool, err error) {
	seated := slices.ContainsFunc(members, func(m member) bool { return string(m.ID) == node.GetId() })
	old, err := named(members, name)
	switch {
	case err != nil && (seated || node.GetName() == name):
		return false, nil
	case err != nil:
		return false, rangealloc.ErrNotFound.Errorf("%s; to add %s all the same, run: allot member add %s", err, node.GetName(), node.GetAddress())
	case string(old.ID) == node.GetId():
		return false, nil
	case seated:
		return false, rangealloc.ErrPrecondition.Errorf("cannot replace %s with %s, which is a member already", name, node.GetName())
	}
	return true, nil
}

// changeMembers runs one change at a time, on a leader that has just proved its
// office. Raft's own guard against concurrent changes, prevIndex, cannot be used,
// because it reports every configuration's index as 0.
func (n *Node) changeMembers(ctx context.Context, change func() error) error {
	select {
	case n.changingMembers <- struct{}{}:
		defer func() { <-n.changingMembers }()
	case <-ctx.Done():
		return rangealloc.ErrNotReady.Errorf("another change of members is under way")
	}
	if _, err := n.group.read(ctx); err != nil {
		return rangealloc.ErrNotReady.Errorf("%s", err)
	}
	return change()
}

// checkNewcomer refuses a node that cannot take a seat, once the member called
// leaving, if any, has given up its own.
func checkNewcomer(leader, node *pb.DescribeNodeResponse, leaving string) error {
	refuse := func(format string, args ...any) error {
		return rangealloc.ErrPrecondition.Errorf("cannot add %s: "+format, append([]any{node.GetName()}, args...)...)
	}
	if id := node.GetClusterId(); id != "" && id != leader.GetClusterId() {
		return refuse("it belongs to cluster %s; start it on an empty data directory", id)
	}
	if node.GetNewestFormat() < leader.GetFormat() {
		return refuse("it reads formats up to %d, and the cluster writes format %d; upgrade it first", node.GetNewestFormat(), leader.GetFormat())
	}
	for _, seat := range leader.GetSeats() {
		switch name := disk.NameOf(seat.GetId()); {
		case seat.GetId() == node.GetId() || name == leaving:
		case name == node.GetName():
			return refuse("a member has that name; to take its place, run: allot member replace %s %s", name, node.GetAddress())
		case seat.GetAddress() == node.GetAddress():
			return refuse("member %s has its address; to take its place, run: allot member replace %s %s", name, name, node.GetAddress())
		}
	}
	return nil
}

// admit seats a node as a learner, and gives it a vote once it has caught up.
// AddVoter alone would count it towards the quorum at once, ready or not.
func (n *Node) admit(ctx context.Context, node *pb.DescribeNodeResponse) error {
	seat := raft.Server{ID: raft.ServerID(node.GetId()), Address: raft.ServerAddress(node.GetAddress())}
	if held, seated := n.group.seat(seat.ID); seated && held == seat {
		return nil
	}
	r := n.group.raft()
	if _, err := commit(ctx, n.group, func() raft.Future { return r.AddNonvoter(seat.ID, seat.Address, 0, commitTimeout) }); err != nil {
		return err
	}
	n.audit(ctx, "added a learner", "member", seat.ID, "address", seat.Address)
	if err := n.awaitCatchUp(ctx, seat); err != nil {
		return err
	}
	if _, err := commit(ctx, n.group, func() raft.Future { return r.AddVoter(seat.ID, seat.Address, 0, commitTimeout) }); err != nil {
		return err
	}
	n.audit(ctx, "gave a member its vote", "member", seat.ID)
	return nil
}

// awaitCatchUp asks the learner itself how far it is, since Raft does not tell.
func (n *Node) awaitCatchUp(ctx context.Context, seat raft.Server) error {
	target := n.group.raft().CommitIndex()
	applied, progressed := uint64(0), time.Now()
	_ = await(ctx, retryPause, func() bool {
		if now := n.ask(ctx, seat).node.GetAppliedIndex(); now > applied {
			applied, progressed = now, time.Now()
		}
		return applied >= target || !n.group.leads() || time.Since(progressed) > catchUpStall
	})
	switch {
	case applied >= target:
		return nil
	case !n.group.leads():
		return errNotLeader
	}
	return rangealloc.ErrPrecondition.Errorf("%s has applied %d of %d log entries, and stays a learner; "+
		"run the command again, or remove it", disk.NameOf(seat.ID), applied, target)
}

func (n *Node) remove(ctx context.Context, name string) error {
	leaving, err := checkRemoval(n.survey(ctx), n.id, name)
	if err != nil {
		return err
	}
	if leaving.ID == n.id {
		// Handing over first spares callers an election. The successor does the rest.
		if _, err := n.transfer(ctx, ""); err != nil {
			return err
		}
		return errNotLeader
	}
	if _, err := commit(ctx, n.group, func() raft.Future { return n.group.raft().RemoveServer(leaving.ID, 0, commitTimeout) }); err != nil {
		return err
	}
	n.audit(ctx, "removed a member", "member", leaving.ID)
	return nil
}

// checkRemoval does what Raft does not: it refuses an unknown member, and a
// removal after which the live voters would be no majority.
func checkRemoval(members []member, leader raft.ServerID, name string) (member, error) {
	leaving, err := named(members, name)
	if err != nil {
		return member{}, err
	}
	var voters int
	var down []string
	for _, m := range members {
		if m.votes() && m.ID != leaving.ID {
			voters++
			if !m.follows(leader) {
				down = append(down, m.name())
			}
		}
	}
	switch {
	case voters == 0:
		return member{}, rangealloc.ErrPrecondition.Errorf("cannot remove %s: it is the only voter", name)
	case leaving.votes() && voters-len(down) <= voters/2:
		return member{}, rangealloc.ErrPrecondition.Errorf("cannot remove %s: with %s unreachable, the rest would have no quorum; remove %s first",
			name, strings.Join(down, " and "), down[0])
	}
	return leaving, nil
}

func named(members []member, name string) (member, error) {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.name()
	}
	if i := slices.Index(names, name); i >= 0 {
		return members[i], nil
	}
	slices.Sort(names)
	return member{}, rangealloc.ErrNotFound.Errorf("no member is called %q; the members are %s", name, strings.Join(names, ", "))
}
