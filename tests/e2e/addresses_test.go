package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

// awaitSeat waits until the witnesses have that member at that address.
func (s scene) awaitSeat(name, address string, witnesses ...*cluster.Node) {
	s.t.Helper()
	for _, witness := range witnesses {
		must(s.t, cluster.Await(s.ctx, func() error {
			seats := s.describe(witness).GetSeats()
			for _, seat := range seats {
				if strings.HasPrefix(seat.GetId(), name+"/") && seat.GetAddress() == address {
					return nil
				}
			}
			return fmt.Errorf("%s does not have %s at %s: %v", witness.Name, name, address, seats)
		}))
	}
}

// startElsewhere starts a stopped node at a new address, and waits until all know it.
func (s scene) startElsewhere(node *cluster.Node) {
	s.t.Helper()
	node.Address = s.vacantAddress()
	must(s.t, node.Start(s.ctx))
	s.awaitSeat(node.Name, node.Address, s.Running()...)
	must(s.t, node.AwaitReady(s.ctx))
}

func byName(node *cluster.Node) string {
	return strings.Replace(node.Address, "127.0.0.1", "localhost", 1)
}

func TestMemberComesBackAtANewAddress(t *testing.T) {
	t.Parallel()
	for name, choose := range map[string]func(scene) *cluster.Node{
		"a follower": func(s scene) *cluster.Node { return s.Running(s.leader())[0] },
		"the leader": scene.leader,
	} {
		t.Run(name, func(t *testing.T) {
			s := threeNodes(t)
			s.allot("sequence", "create", "orders")
			moving := choose(s)
			must(t, moving.Kill())
			s.wantLease("1 100")

			s.startElsewhere(moving)

			s.wantVote(moving)
			must(t, s.AwaitSameState(s.ctx))
		})
	}
}

func TestRecoveredNodeStartsAtANewAddressAndTakesInAnother(t *testing.T) {
	s := threeNodes(t)
	s.allot("sequence", "create", "orders")
	s.wantLease("1 100")
	survivor := s.leader()
	must(t, s.Kill())
	_, err := s.Binary.Output(s.ctx, "recover", "--data", survivor.Dir, "--margin", "1000", "--yes")
	must(t, err)

	s.startElsewhere(survivor)

	s.wantLease("1101 1200")
	s.allot("member", "add", s.startNode().Address)
	s.wantMembers(s.Running()...)
	s.wantLease("1201 1300")
	must(t, s.AwaitSameState(s.ctx))
}

func TestDNSNameStaysANameAcrossAFailover(t *testing.T) {
	s := emptyScene(t)
	for range 3 {
		node, err := s.Add()
		must(t, err)
		node.Flags = []string{"--advertise", byName(node)}
	}
	must(t, s.Form(s.ctx, 3))
	s.allot("sequence", "create", "orders")
	leader := s.leader()

	must(t, leader.Kill())
	s.wantLease("1 100")
	must(t, leader.Start(s.ctx))
	must(t, s.AwaitReady(s.ctx))

	for _, node := range s.Nodes() {
		s.awaitSeat(node.Name, byName(node), s.Nodes()...)
	}
}
