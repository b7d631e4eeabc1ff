package cluster

import (
	"context"
	"fmt"
	"time"
)

const pollInterval = 10 * time.Millisecond

// Await polls until check returns nil. If ctx ends first, the error holds the last
// complaint that the end of ctx did not cause.
func Await(ctx context.Context, check func() error) error {
	for complaint := check(); complaint != nil; {
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting (%w): %w", ctx.Err(), complaint)
		case <-time.After(pollInterval):
		}
		if err := check(); err == nil || ctx.Err() == nil {
			complaint = err
		}
	}
	return nil
}
