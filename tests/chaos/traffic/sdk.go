package traffic

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/tests/chaos/history"
	"github.com/allot-ids/allot/tests/internal/ledger"
)

// rangeSize is pinned, and used up by each take: ranges left to grow would outlast
// every fault, and the cluster would go untested.
const rangeSize = 64

// application is an SDK client. It waits out any outage.
type application struct {
	target
	client *client.Client
	kept   *client.Sequence
}

func newApplication(on target) (*application, error) {
	c, err := client.New(on.endpoints)
	return &application{target: on, client: c}, err
}

// handle is the same one for the whole run.
func (a *application) handle(ctx context.Context, options ...client.SequenceOption) (_ *client.Sequence, err error) {
	if a.kept == nil {
		a.kept, err = a.client.Sequence(ctx, a.sequence, options...)
	}
	return a.kept, err
}

// close does not wait for a cluster that a failed run may have left broken.
func (a *application) close() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = a.client.Close(ctx)
}

// steady takes the same number of IDs in each call, from a handle that it keeps.
type steady struct {
	*application
	count   int
	options []client.SequenceOption
}

func openSDK(on target) (source, error) {
	app, err := newApplication(on)
	return &steady{app, rangeSize, []client.SequenceOption{client.WithRangeSize(rangeSize)}}, err
}

func (s *steady) take(ctx context.Context, _ *rand.Rand) ([]history.Grant, error) {
	handle, err := s.handle(ctx, s.options...)
	if err != nil {
		return nil, err
	}
	taken, err := next(ctx, handle, s.count)
	return grantsOf(taken, 0), err
}

func next(ctx context.Context, handle *client.Sequence, count int) (taken ledger.Ledger, err error) {
	for range count {
		id, err := handle.Next(ctx)
		if err != nil {
			return taken, err
		}
		taken.Add(id)
	}
	return taken, nil
}

func grantsOf(taken ledger.Ledger, handle int) (grants []history.Grant) {
	for _, run := range taken {
		grants = append(grants, history.Grant{Handle: handle, Range: rangealloc.Range{First: run.First, Last: run.Last, Increment: 1}})
	}
	return grants
}

// giveBack closes a handle, which does not wait out an outage.
func giveBack(ctx context.Context, handle *client.Sequence) error {
	err := handle.Close(ctx)
	if errors.Is(err, client.ErrUnavailable) {
		return history.NotGivenBack.Errorf("%s", err)
	}
	return err
}
