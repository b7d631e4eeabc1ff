package server

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/server/internal/disk"
)

// hintLifetime spans a few of the greetings that a node sends until its new address
// is recorded. Then a hint lapses, so a stale one cannot hide a member.
const hintLifetime = 4 * upkeepInterval

// addressBook knows where to dial a member.
type addressBook struct {
	overrides map[string]string // by name, from the operator
	hints     sync.Map          // raft.ServerID to hint, from the member itself
}

type hint struct {
	address raft.ServerAddress
	heard   time.Time
}

func (b *addressBook) locate(id raft.ServerID, recorded raft.ServerAddress) string {
	if address, ok := b.overrides[disk.NameOf(id)]; ok {
		return address
	}
	if value, ok := b.hints.Load(id); ok && time.Since(value.(hint).heard) < hintLifetime {
		return string(value.(hint).address)
	}
	return string(recorded)
}

// greeted notes the address that a member gave when it connected.
func (n *Node) greeted(id raft.ServerID, address raft.ServerAddress) {
	if _, seated := n.group.seat(id); seated && address != "" {
		n.peers.hints.Store(id, hint{address, time.Now()})
	}
}
