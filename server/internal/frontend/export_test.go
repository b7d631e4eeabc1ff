package frontend

import (
	"context"

	"github.com/allot-ids/allot/client"
)

const IdleSweeps, MaxOpening = idleSweeps, maxOpening

// Handles is for a test outside the package, which can import a node without a cycle.
type Handles struct{ handles }

func NewHandles(c *client.Client) *Handles {
	return &Handles{handles{client: c, byName: map[string]*handle{}}}
}

func (hs *Handles) Next(ctx context.Context, name string) (id int64, err error) {
	err = hs.with(ctx, name, func(ctx context.Context, sequence *client.Sequence) (err error) {
		id, err = sequence.Next(ctx)
		return err
	})
	return id, err
}

func (hs *Handles) Sweep(ctx context.Context) { hs.sweep(ctx) }

func (hs *Handles) Len() int {
	hs.mu.RLock()
	defer hs.mu.RUnlock()
	return len(hs.byName)
}
