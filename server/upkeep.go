package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/fsm"
)

const upkeepInterval = 500 * time.Millisecond

// upkeep brings what the cluster has recorded in line with what its members are.
func (n *Node) upkeep() {
	for ; n.running.Err() == nil; sleep(n.running, upkeepInterval) {
		if seat, seated := n.group.seat(n.id); seated && string(seat.Address) != n.config.Advertise {
			n.greetMembers(n.running)
		}
		if n.group.leads() {
			members := n.survey(n.running)
			n.raiseFormat(n.running, members)
			if err := n.recordAddress(n.running, members); err != nil {
				n.log.Warn("could not record a member's new address", "error", err)
				sleep(n.running, 10*upkeepInterval) // a transfer that fails holds up grants
			}
		}
	}
}

// greetMembers is for a node that has moved: the handshake gives its new address.
func (n *Node) greetMembers(ctx context.Context) {
	var greeting sync.WaitGroup
	for _, seat := range n.group.seats() {
		if seat.ID != n.id {
			greeting.Go(func() {
				if conn, err := n.transport.Connect(ctx, seat.ID, seat.Address); err == nil {
					_ = conn.Close()
				}
			})
		}
	}
	greeting.Wait()
}

// recordAddress follows one member that has moved. Only a leader's own address is
// ever changed, so a follower that has moved is first handed the office: Raft's
// replication reads a follower's seat without the lock that guards it.
func (n *Node) recordAddress(ctx context.Context, members []member) error {
	moved := slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		taken := slices.ContainsFunc(members, func(other member) bool { return string(other.Address) == m.node.GetAddress() })
		return taken || !m.votes() || !m.follows(n.id) || m.node.GetDraining() || m.node.GetAppliedIndex()+maxHealthyLag < n.group.raft().CommitIndex()
	})
	if len(moved) == 0 {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, upkeepInterval)
	defer cancel()
	return n.changeMembers(patient, func() error {
		if !slices.ContainsFunc(moved, func(m member) bool { return m.ID == n.id }) {
			_, err := n.transfer(ctx, moved[0].name())
			return err
		}
		address := raft.ServerAddress(n.config.Advertise)
		_, err := commit(ctx, n.group, func() raft.Future { return n.group.raft().AddVoter(n.id, address, 0, commitTimeout) })
		if err == nil {
			n.log.Info("recorded this node's new address", "address", address)
		}
		return err
	})
}

// raiseFormat starts to write a newer format once every member has said that it
// reads it. From then on, an older build cannot run in this cluster.
func (n *Node) raiseFormat(ctx context.Context, members []member) {
	if commonFormat(members) <= n.fsm.Format() {
		return
	}
	patient, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := n.changeMembers(patient, func() error {
		// Asked again, now that no member can be added.
		format := commonFormat(n.survey(ctx))
		if format <= n.fsm.Format() {
			return nil
		}
		_, err := n.group.proposeIn(ctx, format, &fsm.Upgrade{})
		if err == nil {
			n.log.Info("the cluster now writes a newer format", "format", format)
		}
		return err
	})
	if err != nil {
		n.log.Warn("could not raise the format", "error", err)
	}
}

// commonFormat is the newest that all read, or 0 if one does not answer.
func commonFormat(members []member) fsm.Format {
	format := uint32(fsm.NewestFormat)
	for _, m := range members {
		format = min(format, m.node.GetNewestFormat())
	}
	return fsm.Format(format)
}
