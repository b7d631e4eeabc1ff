package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

// measureCatchUp keeps the load on while the follower returns.
func measureCatchUp(ctx context.Context, c *cluster.Cluster) error {
	leader, err := c.AwaitLeader(ctx)
	if err != nil {
		return err
	}
	follower := c.Running(leader)[0]
	if err := follower.Kill(); err != nil {
		return err
	}
	return underLoad(ctx, c.Endpoints(), func(ctx context.Context, granted *atomic.Int64) error {
		pause(ctx, *downtime)
		missed, began := granted.Load(), time.Now()
		if err := follower.Start(ctx); err != nil {
			return err
		}
		if err := follower.AwaitReady(ctx); err != nil {
			return err
		}
		fmt.Printf("Start to ready, after %v down and %d missed grants: %v.\n", *downtime, missed, time.Since(began).Round(time.Millisecond))
		return nil
	})
}
