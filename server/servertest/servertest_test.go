package servertest_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestGrantsKeepRisingThroughACrashAndAnOutage(t *testing.T) {
	cluster := servertest.Start(t, "users", "orders")
	endpoints := cluster.Endpoints()
	nodes, err := remote.New(endpoints, remote.Credentials{})
	if err != nil {
		t.Fatal(err)
	}
	defer nodes.Close()
	allocate := func(ctx context.Context, node *remote.Node) (*pb.AllocateResponse, error) {
		return node.Allocator.Allocate(ctx, &pb.AllocateRequest{Sequence: "orders"})
	}
	var last int64
	wantGrant := func(when string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		grant, err := remote.Call(ctx, nodes, allocate)
		if err != nil || grant.GetRange().GetFirst() <= last {
			t.Fatalf("%s: got %v and error %v, want a range above %d", when, grant, err, last)
		}
		last = grant.GetRange().GetLast()
	}
	wantGrant("at the start")

	crashed := cluster.Leader()
	cluster.StopNode(crashed)
	wantGrant("without the first leader")
	if cluster.Leader() == crashed {
		t.Errorf("node %d is stopped, and still the leader", crashed)
	}

	cluster.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if grant, err := remote.Call(ctx, nodes, allocate); err == nil {
		t.Fatalf("a stopped cluster granted %v", grant)
	}

	cluster.Restart()
	wantGrant("after the outage")
	if !slices.Equal(cluster.Endpoints(), endpoints) {
		t.Errorf("the endpoints went from %v to %v", endpoints, cluster.Endpoints())
	}
}
