package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

var created atomic.Int64

// create makes a sequence with a name of its own on the package's node.
func create(t testing.TB, settings client.Settings, options ...client.Option) (c *client.Client, name string) {
	t.Helper()
	c, name = connect(t, endpoints, options...), fmt.Sprint(settings.Kind, created.Add(1))
	must(t, c.CreateSequence(patiently(t), name, settings))
	return c, name
}

func next(t testing.TB, from source) int64 {
	t.Helper()
	id, err := from.Next(patiently(t))
	must(t, err)
	return id
}

// raceClose takes IDs until it gets an error. A closer closes the handle after count.
func raceClose(ctx context.Context, s *client.Sequence, closer bool, count int) ([]int64, error) {
	ids, err := drain(ctx, s, count)
	if closer {
		err = errors.Join(err, s.Close(ctx))
	}
	if err != nil {
		return ids, err
	}
	rest, err := drain(ctx, s, math.MaxInt)
	return append(ids, rest...), err
}

// ask makes a call that the SDK has no method for.
func ask[T any](t *testing.T, endpoints []string, attempt remote.Attempt[T]) T {
	t.Helper()
	cluster, err := remote.New(endpoints, remote.Credentials{})
	must(t, err)
	defer cluster.Close()
	reply, err := remote.Call(patiently(t), cluster, attempt)
	must(t, err)
	return reply
}

// cable is a client's way to the cluster, which a test can cut.
type cable struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (c *cable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down {
		return nil, errors.New("the cable is cut")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *cable) cut() (mend func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = true
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.down = false
	}
}

var kinds = []client.Settings{{Kind: client.Ranged}, {Kind: client.Dense}, {Kind: client.Ordered}, {Kind: client.Snowflake}}

func forKinds(t *testing.T, kinds []client.Settings, test func(*testing.T, client.Settings)) {
	t.Parallel()
	for _, settings := range kinds {
		t.Run(string(settings.Kind), func(t *testing.T) {
			t.Parallel()
			test(t, settings)
		})
	}
}

func TestEveryKindServesNextFillAndCursorsUntilItIsClosed(t *testing.T) {
	forKinds(t, kinds, func(t *testing.T, settings client.Settings) {
		c, name := create(t, settings)
		handles, ctx := []*client.Sequence{open(t, c, name), open(t, c, name)}, patiently(t)
		together(t, 6, nil, func(i int) ([]int64, error) { return drain(ctx, sourceFor(handles[i%2], i), 50) })
		if stats := handles[0].Stats(); stats.Issued < 150 || stats.Grants == 0 || stats.Sequence != name {
			t.Errorf("after 150 IDs: %+v", stats)
		}
		must(t, c.Close(ctx))
		wantNextToFail(t, handles[0], client.ErrClosed)
		wantNextToFail(t, handles[0].Cursor(), client.ErrClosed)
	})
}

func TestConsecutiveIDsBelongToOneCaller(t *testing.T) {
	forKinds(t, kinds[:3], func(t *testing.T, settings client.Settings) {
		settings.RangeSize, settings.MaxRangeSize = n(20), n(50)
		c, name := create(t, settings)
		s, ctx := open(t, c, name), patiently(t)
		together(t, 4, nil, func(int) (ids []int64, err error) {
			for _, count := range []int64{1, 7, 7, 7, 50, 1, 10, 11, 2, 30, 1} {
				first, err := s.Consecutive(ctx, count)
				if err != nil {
					return nil, err
				}
				for i := range count {
					ids = append(ids, first+i)
				}
			}
			if settings.Kind == client.Dense {
				return sorted(ids), nil
			}
			return ids, nil
		})
		for _, count := range []int64{0, 51} {
			_, err := s.Consecutive(ctx, count)
			wantOnly(t, err, client.ErrInvalid)
		}
		must(t, s.Close(ctx))
		_, err := s.Consecutive(ctx, 30)
		wantOnly(t, err, client.ErrClosed)
	})
}

func TestConsecutiveIsRefusedWhereIDsAreNotInARow(t *testing.T) {
	forKinds(t, []client.Settings{{Kind: client.Ranged, Increment: n(2)}, {Kind: client.Snowflake}}, func(t *testing.T, settings client.Settings) {
		c, name := create(t, settings)
		s := open(t, c, name)
		_, err := s.Consecutive(patiently(t), 1)
		must(t, err)
		_, err = s.Consecutive(patiently(t), 2)
		wantOnly(t, err, client.ErrInvalid)
	})
}

func TestOnlyWithDropOnResetDoesAHandleFollowAnAdvance(t *testing.T) {
	forKinds(t, kinds[:2], func(t *testing.T, settings client.Settings) {
		c, name := create(t, settings, client.WithDropOnReset())
		must(t, c.CreateSequence(patiently(t), name+"-other", settings))
		dropping, other, keeping := open(t, c, name), open(t, c, name+"-other"), open(t, connect(t, endpoints), name)
		kept := next(t, keeping)
		ask(t, endpoints, func(ctx context.Context, node *remote.Node) (any, error) {
			return node.Admin.AdvanceSequence(ctx, &pb.AdvanceSequenceRequest{Name: name, Past: n(1_000_000)})
		})
		eventually(t, "the old IDs are dropped", func() bool { return dropping.Stats().InHand == 0 })
		wantIDs(t, dropping, 1_000_001, 1_000_003)
		wantIDs(t, keeping, kept+1, kept+3)
		wantIDs(t, other, 1, 3)
	})
}

func TestWithDropOnResetAHandleFollowsADeletionAndAReturn(t *testing.T) {
	forKinds(t, kinds, func(t *testing.T, settings client.Settings) {
		c, name := create(t, settings, client.WithDropOnReset())
		s := open(t, c, name)
		before := next(t, s)
		ask(t, endpoints, func(ctx context.Context, node *remote.Node) (any, error) {
			return node.Admin.DeleteSequence(ctx, &pb.DeleteSequenceRequest{Name: name})
		})
		eventually(t, "the old IDs are dropped", func() bool { return s.Stats().InHand == 0 })
		wantNextToFail(t, s, client.ErrNotFound)
		must(t, c.CreateSequence(patiently(t), name, settings))
		if after := next(t, s); after <= before {
			t.Errorf("got %d after %d", after, before)
		}
	})
}
