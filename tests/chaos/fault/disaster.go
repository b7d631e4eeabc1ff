package fault

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/allot-ids/allot/tests/chaos/check"
	"github.com/allot-ids/allot/tests/chaos/history"
	"github.com/allot-ids/allot/tests/chaos/traffic"
	"github.com/allot-ids/allot/tests/internal/cluster"
)

// margin is far more IDs than the traffic can take in one fault.
const margin = "--margin=100000000"

// grace is how long after a recovery the old majority may still be running.
const grace = 3 * time.Second

// wipeOne leaves a member that lags with one that has forgotten what it promised.
// If those two could elect a leader, it would grant the missed IDs again.
func wipeOne(s *Stage) {
	leader := s.leader()
	laggard := s.anyOf(s.others(leader))
	wiped := s.others(leader, laggard)[0]
	s.kill(laggard)
	s.awaitGrants()
	s.kill(leader)
	s.empty(wiped)
	s.expectNoQuorum(laggard)
	s.start(leader)
	s.awaitGrants()
	s.operate("member", "replace", wiped.Name, wiped.Address, "--yes")
}

func wipeTwo(s *Stage) {
	survivor := s.anyOf(s.members)
	s.empty(s.others(survivor)...)
	s.expectNoQuorum(survivor)
	s.expectRefusal("cannot initialise", "init")
	s.recover(survivor)
	s.regrow(survivor)
}

// wipeAll makes a cluster that looks just like the old one, and counts from 1. The
// gateway of an emptied node remembers no cluster, and would serve those IDs, so its
// callers are kept away.
func wipeAll(s *Stage) {
	backup := s.backUp()
	s.traffic.Suspend(traffic.Gateways)
	defer s.traffic.Resume(traffic.Gateways)
	s.empty(s.members...)
	s.operate("init")
	s.do("create the sequences anew", func() error { return traffic.CreateSequences(s.ctx, addresses(s.members)) })
	s.do("await a refusal of every caller", func() error { return s.traffic.AwaitAllRefused(s.ctx, traffic.Gateways) })
	s.restore(backup)
}

// recoverLaggard is a recovery at its worst: the survivor has missed grants, and
// the majority that was given up for lost comes back and grants more.
func recoverLaggard(s *Stage) {
	survivor := s.follower()
	majority := s.others(survivor)
	s.kill(survivor)
	s.awaitGrants()
	s.kill(majority...)
	stopped := s.guardSnowflakes()
	s.recover(survivor, "--wait="+grace.String())
	s.awaitGrants()

	s.split = &history.Span{Began: s.Recorder.Now()}
	s.start(majority...)
	s.do("await grants from both clusters", func() error {
		return s.traffic.AwaitAllServed(s.ctx, check.ProofOfProgress, traffic.Snowflakes) // the new one still waits
	})
	s.expectRefusal("belongs to cluster", "member", "add", majority[0].Address, "--endpoints", survivor.Address)
	// The SDKs that have followed now find only the old cluster, and must wait.
	s.kill(survivor)
	s.awaitGrants()
	s.start(survivor)
	s.kill(majority...)
	s.split.Ended = s.Recorder.Now()
	stopped()
	s.regrow(survivor)
}

// guardSnowflakes covers for an operator who is too slow. Once the grace is over,
// both clusters would lease the same workers, and nothing in allot can prevent it.
// So the Snowflake callers then rest, until the old cluster's last window has ended.
func (s *Stage) guardSnowflakes() (oldClusterStopped func()) {
	suspended := make(chan struct{})
	timer := time.AfterFunc(grace, func() {
		s.traffic.Suspend(traffic.Snowflakes)
		s.Recorder.Notef("the wait is over and the old majority is not stopped: suspend the Snowflake callers")
		close(suspended)
	})
	return func() {
		if !timer.Stop() {
			<-suspended
			time.Sleep(traffic.Window)
			s.traffic.Resume(traffic.Snowflakes)
		}
	}
}

func restoreOldBackup(s *Stage) {
	backup := s.backUp()
	s.awaitGrants()
	s.restore(backup)
}

var voteRefused = regexp.MustCompile(`requestVote.*another node answers at the member's address`)

// expectNoQuorum lets a member stand for election until it has twice been turned
// away by an emptied node.
func (s *Stage) expectNoQuorum(member *cluster.Node) {
	logged := watch(member)
	s.start(member)
	s.await(member.Name+" to lose elections", func() error {
		if lost := len(voteRefused.FindAllString(logged(), -1)); lost < 2 {
			return fmt.Errorf("its log shows %d votes refused by emptied nodes", lost)
		}
		return nil
	})
	s.expectRefusal("no quorum", "status", "--endpoints", member.Address)
}

func (s *Stage) recover(survivor *cluster.Node, flags ...string) {
	s.kill(survivor)
	s.do("recover "+survivor.Name, func() error {
		_, err := s.Binary.Output(s.ctx, slices.Concat([]string{"recover", "--data", survivor.Dir, margin, "--yes"}, flags)...)
		return err
	})
	s.start(survivor)
}

func (s *Stage) regrow(survivor *cluster.Node) {
	s.empty(s.others(survivor)...)
	for _, node := range s.others(survivor) {
		s.operate("member", "add", node.Address)
	}
}

func (s *Stage) backUp() (path string) {
	path = filepath.Join(s.Dir, "backup.json")
	s.do("delete the last backup", func() error { return os.RemoveAll(path) })
	s.operate("backup", path)
	return path
}

func (s *Stage) restore(backup string) {
	s.empty(s.members...)
	s.operate("init", "--restore", backup, margin)
}
