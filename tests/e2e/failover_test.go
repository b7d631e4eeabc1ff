package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

// noTimeouts outlast any test, so silence can never explain a new leader.
var noTimeouts = []string{"--heartbeat-timeout", "10m", "--election-timeout", "10m"}

func TestKilledLeaderIsSucceededWithoutATimeout(t *testing.T) {
	for _, size := range []int{3, 5} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			s := emptyScene(t)
			must(t, s.Form(s.ctx, size, noTimeouts...))
			traffic := s.startLoad()
			for range 3 {
				must(t, traffic.AwaitGrants(s.ctx, 10))
				leader := s.leader()
				must(t, leader.Kill())
				must(t, traffic.AwaitGrants(s.ctx, 1))
				must(t, leader.Start(s.ctx))
				must(t, s.AwaitReady(s.ctx))
			}
			s.finish(traffic)
		})
	}
}

func TestDroppedConnectionsToAHealthyLeaderCauseNoElection(t *testing.T) {
	s := emptyScene(t)
	relays := map[*cluster.Node]*relay{}
	for range 3 {
		node, err := s.Add(noTimeouts...)
		must(t, err)
		relays[node] = newRelay(t, node.Address)
		node.Flags = append(node.Flags, "--advertise", relays[node].Addr().String())
	}
	must(t, s.Form(s.ctx, 3))
	s.allot("sequence", "create", "orders")
	leader := s.leader()
	term := s.describe(leader).GetTerm()

	// In an idle cluster, only the followers' watch on the leader dials it again. One
	// that took a drop for a death would not.
	for range 4 {
		relays[leader].drop()
		must(t, cluster.Await(s.ctx, func() error { return relays[leader].holds(2) }))
	}

	s.wantLease("1 100")
	for _, node := range s.Nodes() {
		if got := s.describe(node).GetTerm(); got != term {
			t.Errorf("%s went from term %d to %d", node.Name, term, got)
		}
	}
}

func TestKillingTheLeaderTenTimesRepeatsNoIDAndFailsNoCall(t *testing.T) {
	const kills, grantsPerLeader = 10, 10
	s := threeNodes(t)
	traffic := s.startLoad()
	must(t, traffic.AwaitGrants(s.ctx, grantsPerLeader))

	for range kills {
		leader := s.leader()
		must(t, leader.Kill())
		must(t, traffic.AwaitGrants(s.ctx, grantsPerLeader))
		must(t, leader.Start(s.ctx))
		must(t, leader.AwaitReady(s.ctx))
	}

	if got, want := s.finish(traffic).Grants, int64(kills*grantsPerLeader*clients); got < want {
		t.Errorf("%d grants are too few to prove anything; want %d", got, want)
	}
	must(t, s.AwaitSameState(s.ctx))
}

func TestAfterKillingAllNodesEveryNewIDIsAboveEveryOldOne(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"from the log": nil, "from a snapshot": frequentSnapshots} {
		t.Run(name, func(t *testing.T) {
			s := threeNodes(t, flags...)
			// Grants are in flight when the nodes die.
			cutShort := s
			var interrupt context.CancelFunc
			cutShort.ctx, interrupt = context.WithCancel(s.ctx)
			defer interrupt()
			traffic := cutShort.startLoad()
			must(t, traffic.AwaitGrants(s.ctx, 20))
			if flags != nil {
				s.awaitCompaction()
			}
			must(t, s.Kill())
			interrupt()
			before := traffic.Stop(s.ctx)

			// New clients have seen no ID, so nothing but the disks protects them.
			must(t, s.Start(s.ctx))
			traffic = s.startLoad()
			must(t, traffic.AwaitGrants(s.ctx, 20))
			after := s.finish(traffic)

			if before.Duplicates > 0 {
				t.Errorf("issued twice before the kill: %v", before.Overlaps)
			}
			if after.Lowest <= before.Highest {
				t.Errorf("%d was issued after the restart, and %d before it", after.Lowest, before.Highest)
			}
			must(t, s.AwaitSameState(s.ctx))
		})
	}
}

func TestFreezingTheLeaderRepeatsNoIDAndFailsNoCall(t *testing.T) {
	s := threeNodes(t)
	traffic := s.startLoad()
	leader := s.leader()

	must(t, leader.Freeze())
	must(t, traffic.AwaitGrants(s.ctx, 10))
	must(t, leader.Thaw())
	must(t, traffic.AwaitGrants(s.ctx, 10))

	s.finish(traffic)
	must(t, s.AwaitSameState(s.ctx))
}

func TestSIGTERMHandsOverLeadershipAndExitsWithZero(t *testing.T) {
	s := threeNodes(t, noTimeouts...)
	traffic := s.startLoad()
	leader := s.leader()
	term := s.describe(leader).GetTerm()

	must(t, leader.Terminate(s.ctx))

	if others := s.Running(); max(s.describe(others[0]).GetTerm(), s.describe(others[1]).GetTerm()) <= term {
		t.Fatal("the leader exited before it had a successor")
	}
	must(t, traffic.AwaitGrants(s.ctx, 10))
	s.finish(traffic)
}
