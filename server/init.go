package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

const maxFounders = 9

// Init takes two steps, and a repeat picks up after either. One node, the host,
// writes the first configuration, and the others join as Raft reaches them. Then
// the leader commits Open, after the backup if there is one.
func (s *service) Init(ctx context.Context, req *pb.InitRequest) (*pb.InitResponse, error) {
	restore, err := checkRestore(req.GetRestore())
	if err != nil {
		return nil, err
	}
	open := func() (*pb.InitResponse, error) { return s.open(ctx, restore) }
	if forwardedTo(ctx) != "" {
		return onLeader(ctx, s, mayRepeat, req, open)
	}
	nodes, err := s.meet(ctx, req.GetAddresses())
	if err != nil {
		return nil, err
	}
	host, err := chooseHost(nodes)
	if err == nil && restore != nil {
		err = restore.checkReaders(nodes)
	}
	if err != nil {
		return nil, err
	}
	if host.GetId() != string(s.id) {
		return callPeer[pb.InitResponse](ctx, s.peers, host.GetAddress(), pb.AdminServiceInitProcedure, onBehalf(ctx, ""), req)
	}
	if host.GetClusterId() == "" {
		if err := s.bootstrap(nodes); err != nil {
			return nil, err
		}
	}
	return onLeader(ctx, s, mayRepeat, req, open)
}

// meet describes the nodes that are to become a cluster.
func (n *Node) meet(ctx context.Context, addresses []string) ([]*pb.DescribeNodeResponse, error) {
	if len(addresses) == 0 || len(addresses) > maxFounders {
		return nil, rangealloc.ErrInvalid.Errorf("a cluster starts with 1 to %d nodes, not %d", maxFounders, len(addresses))
	}
	var nodes []*pb.DescribeNodeResponse
	for _, address := range addresses {
		node, err := n.contact(ctx, address)
		if err != nil {
			return nil, err
		}
		for _, other := range nodes {
			if other.GetId() == node.GetId() {
				return nil, rangealloc.ErrInvalid.Errorf("node %s at %s is named twice", node.GetName(), node.GetAddress())
			}
			if other.GetName() == node.GetName() {
				return nil, rangealloc.ErrPrecondition.Errorf("the nodes at %s and %s are both called %s; give each its own --name",
					other.GetAddress(), node.GetAddress(), node.GetName())
			}
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// contact describes a node that is to get a seat, and makes sure that it can be
// reached where it says, since that is the address that Raft will use.
func (n *Node) contact(ctx context.Context, endpoint string) (*pb.DescribeNodeResponse, error) {
	address, _, err := remote.ParseAddress(endpoint)
	if err != nil {
		return nil, rangealloc.ErrInvalid.Errorf("%s", err)
	}
	node, err := n.peers.describe(ctx, address)
	if err != nil {
		return nil, rangealloc.ErrPrecondition.Errorf("%s cannot reach a node at %s: %s", n.config.Name, address, err)
	}
	if advertised := node.GetAddress(); advertised != address {
		if again, err := n.peers.describe(ctx, advertised); err != nil || again.GetId() != node.GetId() {
			return nil, rangealloc.ErrPrecondition.Errorf("the node at %s advertises %s, where %s does not find it; correct its --advertise",
				address, advertised, n.config.Name)
		}
	}
	return node, nil
}

// chooseHost picks the node that carries out Init. Every node picks the same one,
// so two runs at once make one cluster.
func chooseHost(nodes []*pb.DescribeNodeResponse) (*pb.DescribeNodeResponse, error) {
	host := slices.MaxFunc(nodes, func(a, b *pb.DescribeNodeResponse) int {
		return cmp.Or(cmp.Compare(initStage(a), initStage(b)), cmp.Compare(a.GetId(), b.GetId()))
	})
	if host.GetClusterId() == "" {
		return host, nil
	}
	if len(host.GetSeats()) == 0 {
		return nil, rangealloc.ErrNotReady.Errorf("%s is in the middle of joining cluster %s", host.GetName(), host.GetClusterId())
	}
	for _, node := range nodes {
		switch {
		case node.GetClusterId() != "" && node.GetClusterId() != host.GetClusterId():
			return nil, rangealloc.ErrPrecondition.Errorf("cannot initialise: %s belongs to cluster %s and %s to cluster %s",
				host.GetName(), host.GetClusterId(), node.GetName(), node.GetClusterId())
		case node.GetClusterId() == "" && !seats(host, node.GetId()):
			return nil, rangealloc.ErrPrecondition.Errorf("cannot initialise: %s already belongs to cluster %s, and %s is empty; "+
				"bring it in with allot member add, or allot member replace if it was a member", host.GetName(), host.GetClusterId(), node.GetName())
		}
	}
	return host, nil
}

// initStage ranks nodes by how much they know of a cluster.
func initStage(node *pb.DescribeNodeResponse) int {
	switch {
	case seats(node, node.GetId()):
		return 2
	case node.GetClusterId() != "":
		return 1
	}
	return 0
}

// seats tells whether, as far as a node knows, that Raft ID is a member's.
func seats(node *pb.DescribeNodeResponse, id string) bool {
	return slices.ContainsFunc(node.GetSeats(), func(seat *pb.Seat) bool { return seat.GetId() == id })
}

func (n *Node) bootstrap(nodes []*pb.DescribeNodeResponse) error {
	var members raft.Configuration
	for _, node := range nodes {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(node.GetId()), Address: raft.ServerAddress(node.GetAddress())})
	}
	if err := n.disk.Found(); err != nil {
		return rangealloc.ErrNotReady.Errorf("%s", err)
	}
	if err := n.group.raft().BootstrapCluster(members).Error(); err != nil {
		err = fmt.Errorf("writing the first configuration: %w", err)
		n.failWith(err) // the next start makes the node empty again
		return err
	}
	n.campaign()
	return nil
}

func (n *Node) open(ctx context.Context, restore *restoration) (_ *pb.InitResponse, err error) {
	var result fsm.Result
	if restore != nil {
		result, err = n.restore(ctx, restore)
	} else {
		result, err = n.group.propose(ctx, &fsm.Open{ClusterID: n.disk.ClusterID()})
	}
	if err != nil {
		return nil, err
	}
	if result.Created {
		n.audit(ctx, "initialised the cluster", "cluster", n.disk.ClusterID(), "restored", restore != nil)
		n.awaitMembersOpen(ctx)
	}
	return &pb.InitResponse{ClusterId: n.disk.ClusterID(), Leader: n.config.Name, Created: result.Created}, nil
}

// awaitMembersOpen gives the followers a moment, so that a status report straight
// after Init finds them healthy.
func (n *Node) awaitMembersOpen(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_ = await(ctx, retryPause, func() bool {
		return !slices.ContainsFunc(n.survey(ctx), func(m member) bool { return !m.node.GetOpen() })
	})
}
