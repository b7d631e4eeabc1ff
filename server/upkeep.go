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
			n.recordAddresses(n.running, members)
			n.raiseFormat(n.running, members)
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

// recordAddresses follows the members that have moved.
func (n *Node) recordAddresses(ctx context.Context, members []member) {
	for _, m := range members {
		address := raft.ServerAddress(m.node.GetAddress())
		taken := slices.ContainsFunc(members, func(other member) bool { return other.Address == address })
		if m.node == nil || taken {
			continue
		}
		patient, cancel := context.WithTimeout(ctx, upkeepInterval)
		err := n.changeMembers(patient, func() error {
			if _, seated := n.group.seat(m.ID); !seated {
				return nil // it was removed meanwhile
			}
			// To a member, AddNonvoter gives the address and leaves any vote.
			_, err := commit(ctx, n.group, func() raft.Future { return n.group.raft().AddNonvoter(m.ID, address, 0, commitTimeout) })
			return err
		})
		cancel()
		if err != nil {
			n.log.Warn("could not record a member's new address", "member", m.ID, "address", address, "error", err)
		} else {
			n.log.Info("recorded a member's new address", "member", m.ID, "address", address)
		}
	}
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
