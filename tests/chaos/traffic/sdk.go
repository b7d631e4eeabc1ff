package traffic

import (
	"context"
	"math/rand/v2"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/tests/chaos/history"
	"github.com/allot-ids/allot/tests/internal/ledger"
)

// rangeSize is pinned, and used up by each take: ranges left to grow would outlast
// every fault, and the cluster would go untested.
const rangeSize = 64

// sdk is an application. It waits out any outage, so it should never see an error.
type sdk struct {
	client   *client.Client
	sequence *client.Sequence
}

func openSDK(ctx context.Context, endpoints []string, name string) (source, error) {
	c, err := client.New(endpoints)
	if err != nil {
		return nil, err
	}
	s := &sdk{client: c}
	if s.sequence, err = c.Sequence(ctx, name, client.WithRangeSize(rangeSize)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sdk) take(ctx context.Context, _ *rand.Rand) (grants []history.Grant, err error) {
	var taken ledger.Ledger
	for range rangeSize {
		var id int64
		if id, err = s.sequence.Next(ctx); err != nil {
			break
		}
		taken.Add(id)
	}
	for _, run := range taken {
		grants = append(grants, history.Grant{Range: rangealloc.Range{First: run.First, Last: run.Last, Increment: 1}})
	}
	return grants, err
}

func (s *sdk) close() { _ = s.client.Close(context.Background()) }
