package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

func snapshotCatchUp(s *Stage) {
	laggard := s.follower()
	s.kill(laggard)
	var end uint64
	s.do("read where the log of "+laggard.Name+" ends", func() (err error) {
		end, err = lastIndex(laggard)
		return err
	})
	for _, node := range s.others(laggard) {
		s.await(node.Name+" to trim its log", func() error {
			// A log is trimmed just after its snapshot, so the one before is the proof.
			if _, index := newestSnapshot(node); index <= end+trailingLogs+2*snapshotThreshold {
				return fmt.Errorf("its snapshot is at entry %d", index)
			}
			return nil
		})
	}
	logged := watch(laggard)
	s.start(laggard)
	s.await("a snapshot to reach "+laggard.Name, func() error {
		if !strings.Contains(logged(), "Installed remote snapshot") {
			return errors.New("its log shows none")
		}
		return nil
	})
}

// growAndShrink goes to five members, loses two of them, and returns to three.
func growAndShrink(s *Stage) {
	s.start(s.spares...)
	for _, spare := range s.spares {
		s.operate("member", "add", spare.Address)
	}
	all := slices.Concat(s.members, s.spares)
	leader := s.leader()
	s.kill(leader, s.anyOf(without(all, leader)))
	s.awaitGrants()
	s.start(all...)
	s.operate("member", "transfer", s.spares[0].Name) // so that a leader is removed too
	for _, spare := range s.spares {
		s.remove(spare)
	}
	s.awaitGrants()
	s.wipe(s.spares...)
}

// replaceMember replaces a dead member, and then a live one.
func replaceMember(s *Stage) {
	old, spare := s.anyOf(s.members), s.spares[0]
	s.kill(old)
	s.replace(old, spare)
	s.awaitGrants()
	s.replace(spare, old)
	s.wipe(spare)
}

// replace gives old's seat to a node that is emptied first, and may be old itself.
func (s *Stage) replace(old, with *cluster.Node) {
	s.empty(with)
	s.operate("member", "replace", old.Name, with.Address, "--yes")
}

func (s *Stage) remove(node *cluster.Node) {
	tried := false
	s.await("the removal of "+node.Name, func() error {
		err := s.attempt("member", "remove", node.Name, "--yes")
		if tried && err != nil && strings.Contains(err.Error(), "no member is called") {
			return nil // an attempt whose outcome was unknown has done it
		}
		tried = true
		return err
	})
}
