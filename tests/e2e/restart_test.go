package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/tests/internal/cluster"
)

func TestRollingRestartFailsNoRequest(t *testing.T) {
	s := threeNodes(t, noTimeouts...)
	traffic := s.startLoad()
	leader := s.leader()
	followers := s.Running(leader)

	for _, node := range []*cluster.Node{followers[0], leader, followers[1]} {
		s.callingOthers(node, func() { s.restart(node) })
	}

	must(t, traffic.AwaitGrants(s.ctx, 1))
	s.finish(traffic)
	must(t, s.AwaitSameState(s.ctx))
}

// callingOthers keeps all nodes but one busy with calls that are never retried, from
// before act until after it, and requires that none fails.
func (s scene) callingOthers(except *cluster.Node, act func()) {
	s.t.Helper()
	web := &http.Client{Transport: new(http.Transport)}
	defer web.CloseIdleConnections()
	var done atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer done.Store(true)
	for _, node := range s.Running(except) {
		allocator := pb.NewAllocatorServiceClient(web, "http://"+node.Address)
		allocate := func() error {
			if _, err := allocator.Allocate(s.ctx, &pb.AllocateRequest{Sequence: "orders", Count: 1}); err != nil {
				return fmt.Errorf("a call to %s failed around the restart of %s: %w", node.Name, except.Name, err)
			}
			return nil
		}
		must(s.t, allocate())
		callers.Go(func() {
			var err error
			for err == nil && !done.Load() {
				err = allocate()
			}
			if err = errors.Join(err, allocate()); err != nil {
				s.t.Error(err)
			}
		})
	}
	act()
}
