package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/server/internal/peer"
)

// Raft notices a dead leader only by its silence, which must be long to be safe on
// real disks and networks. But when a process dies, its host closes its sockets
// and refuses new ones, so the followers can know at once. Calling an election is
// always safe, because no grant rests on a leader's lease.
const (
	// turnGap keeps the followers from splitting the vote.
	turnGap = 25 * time.Millisecond
	// roundGap lets an election on slow disks finish before the next is called.
	roundGap = 75 * time.Millisecond
	// The rounds grow longer, until Raft's own timeout does as well.
	minRounds = 3
)

// watchLeaders calls at most one quick succession for each leader.
func (n *Node) watchLeaders() {
	for n.running.Err() == nil {
		reign := n.group.reign()
		if reign.leader != "" && reign.leader != n.id {
			term := n.group.raft().CurrentTerm()
			if n.awaitDeath(reign) {
				n.log.Warn("the leader's process is gone", "leader", reign.leader)
				n.succeed(reign.leader, term)
			}
		}
		<-reign.over.Done()
	}
}

// awaitDeath holds an idle connection to the leader. It is true if that closes and
// the leader is no longer at its address, and false if the reign ends first.
// Neither a dropped connection alone nor silence counts.
func (n *Node) awaitDeath(reign *reign) bool {
	var lost time.Time
	pause := time.Millisecond
	for reign.over.Err() == nil {
		conn, err := n.transport.Connect(reign.over, reign.leader, reign.address)
		if err == nil {
			release := context.AfterFunc(reign.over, func() { _ = conn.Close() })
			_, _ = io.Copy(io.Discard, conn)
			release()
			_ = conn.Close()
			if time.Since(lost) > time.Second {
				lost, pause = time.Now(), time.Millisecond
				continue
			}
			lost = time.Now()
		} else if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, peer.ErrStranger) {
			// A firewall refuses too. So a refusal counts only straight after the
			// connection was lost, or once the heartbeats have stopped as well.
			if time.Since(lost) < 2*turnGap || time.Since(n.group.raft().LastContact()) > n.config.HeartbeatTimeout/2 {
				return true
			}
		}
		sleep(reign.over, pause)
		pause = min(2*pause, n.config.HeartbeatTimeout/4)
	}
	return false
}

// succeed gives the surviving voters turns, in a fixed order, to stand for election.
func (n *Node) succeed(dead raft.ServerID, term uint64) {
	heirs := slices.DeleteFunc(slices.Clone(n.group.seats()), func(s raft.Server) bool { return s.ID == dead || s.Suffrage != raft.Voter })
	slices.SortFunc(heirs, func(a, b raft.Server) int { return cmp.Compare(a.ID, b.ID) })
	turn := slices.IndexFunc(heirs, func(s raft.Server) bool { return s.ID == n.id })
	if turn < 0 {
		return
	}
	r := n.group.raft()
	sleep(n.running, time.Duration(turn)*turnGap)
	for round := 0; round < minRounds || roundGap<<round < n.config.ElectionTimeout; round++ {
		if _, leader := r.LeaderWithID(); n.running.Err() != nil || leader != "" && (leader != dead || r.CurrentTerm() > term) {
			return
		}
		// Whoever has just got this node's vote is given the round to win in.
		if round > 0 || n.disk.VoteTerm() <= term {
			if r.State() == raft.Candidate {
				_ = n.transport.Concede(r.CurrentTerm())
			}
			n.campaign()
		}
		// Each heir waits for a different time, so a split vote does not repeat.
		sleep(n.running, (roundGap+time.Duration(len(heirs)+turn)*turnGap)<<round)
	}
}

func (n *Node) campaign() {
	if err := n.transport.Campaign(); err != nil && n.running.Err() == nil {
		n.log.Warn("could not call an election", "error", err)
	}
}
