package fault

import (
	"fmt"
	"time"

	"github.com/allot-ids/allot/tests/chaos/network"
)

// outlastTimeouts is long enough for a node to give up on its leader, as often as not.
const outlastTimeouts = 1500 * time.Millisecond

func isolateLeader(s *Stage) {
	leader := s.leader()
	s.isolate(leader)
	s.leader(leader)
	s.awaitGrants()
}

func isolateFollower(s *Stage) {
	s.isolate(s.follower())
	s.linger(outlastTimeouts)
	s.awaitGrants()
}

// splitPair leaves one member that sees both the leader and its would-be rival.
func splitPair(s *Stage) {
	leader := s.leader()
	s.cut(leader, s.anyOf(s.others(leader)))
	s.linger(outlastTimeouts)
	s.awaitGrants()
}

func muteLeader(s *Stage) {
	leader := s.leader()
	s.mute(leader, s.others(leader)...)
	s.leader(leader)
	s.awaitGrants()
}

// deafenLeader has entries reach the followers while the leader never learns of it.
func deafenLeader(s *Stage) {
	leader := s.leader()
	for _, follower := range s.others(leader) {
		s.mute(follower, leader)
	}
	s.leader(leader)
	s.awaitGrants()
}

// firewall lets a member call the others but not be called, or the reverse.
func firewall(s *Stage) {
	node, inbound := s.anyOf(s.members), s.coin()
	for _, other := range s.others(node) {
		from, to := node.Name, other.Name
		if inbound {
			from, to = to, from
		}
		s.tamper("block calls from "+from+" to "+to, func() { s.network.Block(from, to) })
	}
	s.linger(outlastTimeouts)
	s.awaitGrants()
}

func delay(s *Stage) {
	// The first is enough to set off elections, and the second must be lived with.
	s.setWeather(network.Weather{Delay: 700 * time.Millisecond})
	s.linger(2 * outlastTimeouts)
	s.setWeather(network.Weather{Delay: 30 * time.Millisecond})
	s.awaitGrants()
}

func dropReplies(s *Stage) {
	goal := s.network.Dropped() + 50
	s.setWeather(network.Weather{DropReplies: 0.5})
	s.await("dropped replies", func() error {
		if short := goal - s.network.Dropped(); short > 0 {
			return fmt.Errorf("%d to go", short)
		}
		return nil
	})
}

func resetConnections(s *Stage) {
	for range 10 {
		s.sever()
		s.linger(100 * time.Millisecond)
	}
}
