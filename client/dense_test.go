package client_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/servertest"
)

var dense = client.Settings{Kind: client.Dense}

// sorted is for IDs that need not rise, such as those of a dense sequence.
func sorted(ids []int64) []int64 {
	slices.Sort(ids)
	return ids
}

// visit opens a handle, takes some IDs, and closes it.
func visit(ctx context.Context, c *client.Client, name string, count int, options ...client.SequenceOption) ([]int64, error) {
	s, err := c.Sequence(ctx, name, options...)
	if err != nil {
		return nil, err
	}
	ids, err := drain(ctx, s, count)
	return ids, errors.Join(err, s.Close(ctx))
}

func TestAThousandRoundsOfTakingThreeUseTheFirstThreeThousandIDs(t *testing.T) {
	t.Parallel()
	c, name := create(t, dense)
	for round := range int64(1000) {
		s := open(t, c, name)
		wantIDs(t, s, 3*round+1, 3*round+3)
		must(t, s.Close(patiently(t)))
	}
}

func TestDenseHandleGivesBackItsPrefetchedRangeTooAndNeverGrows(t *testing.T) {
	t.Parallel()
	c, name := create(t, dense)
	s := open(t, c, name)
	wantIDs(t, s, 1, 5600)
	eventually(t, "the prefetch has landed", func() bool { return s.Stats().InHand == 1400 })
	must(t, s.Close(patiently(t)))
	wantIDs(t, open(t, c, name), 5601, 8000)
}

func TestDenseHandleThatCannotGiveBackLeavesOnlyAGap(t *testing.T) {
	t.Parallel()
	var line cable
	c, name := create(t, dense, client.WithDialer(line.dial))
	s := open(t, c, name)
	wantIDs(t, s, 1, 3)
	line.cut()
	wantOnly(t, s.Close(within(t, 20*time.Millisecond)), client.ErrUnavailable)
	wantNextToFail(t, s, client.ErrClosed)
	wantIDs(t, open(t, connect(t, endpoints), name), 1001, 1003)
}

func TestCursorsBlockIsNotGivenBack(t *testing.T) {
	t.Parallel()
	c, name := create(t, dense)
	s := open(t, c, name)
	cursor := s.Cursor()
	wantIDs(t, cursor, 1, 1)
	must(t, s.Close(patiently(t)))
	wantIDs(t, open(t, c, name), 16, 20)
	wantIDs(t, cursor, 2, 15)
}

func TestCloseRacingNextGivesBackExactlyTheIDsThatNobodyGot(t *testing.T) {
	t.Parallel()
	c, name := create(t, dense)
	ctx := patiently(t)
	var all []int64
	for round := range 60 {
		s := open(t, c, name, client.WithRangeSize(2000))
		all = append(all, together(t, 4, client.ErrClosed, func(i int) ([]int64, error) {
			ids, err := raceClose(ctx, s, i == 0, round*round)
			return sorted(ids), err
		})...)
	}
	// The next start fills the holes that are left.
	slices.Sort(all)
	holes, err := visit(ctx, c, name, int(all[len(all)-1])-len(all))
	all = together(t, 1, nil, func(int) ([]int64, error) { return sorted(append(all, holes...)), err })
	if last := all[len(all)-1]; last != int64(len(all)) {
		t.Errorf("%d IDs reach %d, so some were lost", len(all), last)
	}
}

func TestGiveBackCountsOnceHoweverLateAndThroughFailovers(t *testing.T) {
	t.Parallel()
	cluster := servertest.Start(t)
	c := connect(t, cluster.Endpoints())
	must(t, c.CreateSequence(patiently(t), "accounts", dense))
	grant := ask(t, cluster.Endpoints(), func(ctx context.Context, node *remote.Node) (*pb.AllocateResponse, error) {
		return node.Allocator.Allocate(ctx, &pb.AllocateRequest{Sequence: "accounts"})
	})
	first := grant.GetRange().GetFirst()
	giveBack := func(firstUnused int64) bool {
		return ask(t, cluster.Endpoints(), func(ctx context.Context, node *remote.Node) (*pb.ReleaseResponse, error) {
			return node.Allocator.Release(ctx, &pb.ReleaseRequest{Sequence: "accounts", LeaseId: grant.GetLeaseId(), FirstUnused: &firstUnused})
		}).GetReleased()
	}
	wantIgnored := func(when string) {
		t.Helper()
		if giveBack(first+40) || giveBack(first) {
			t.Errorf("a give-back counted %s", when)
		}
	}

	giveBack(first + 40)
	wantIgnored("twice")
	s := open(t, c, "accounts")
	wantIDs(t, s, first+40, first+49)
	wantIgnored("after its IDs were leased again")
	cluster.StopNode(cluster.Leader())
	wantIgnored("after a failover")
	must(t, s.Close(patiently(t))) // the new leader knows the old one's lease
	wantIDs(t, open(t, c, "accounts"), first+50, first+59)
}
