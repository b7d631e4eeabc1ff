package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/tests/internal/cluster"
)

// reign is the least that a leader is left in peace. A random part is added, so that
// the faults do not fall in step with the nodes' timers.
const reign = 300 * time.Millisecond

// fault takes a leader away, and brings it back.
type fault struct {
	strike func(*cluster.Node) error
	heal   func(*cluster.Node, context.Context) error
}

func measureKills(ctx context.Context, c *cluster.Cluster) error {
	kill := fault{(*cluster.Node).Kill, (*cluster.Node).Start}
	if err := kill.measure(ctx, c, "SIGKILL to the next grant, idle"); err != nil {
		return err
	}
	return underLoad(ctx, c.Endpoints(), func(ctx context.Context, granted *atomic.Int64) error {
		began := time.Now()
		if err := kill.measure(ctx, c, "SIGKILL to the next grant, under load"); err != nil {
			return err
		}
		fmt.Printf("  The load was %d callers, and %.0f grants a second.\n", *callers, float64(granted.Load())/time.Since(began).Seconds())
		return nil
	})
}

func measureFreezes(ctx context.Context, c *cluster.Cluster) error {
	thaw := func(node *cluster.Node, _ context.Context) error { return node.Thaw() }
	return fault{(*cluster.Node).Freeze, thaw}.measure(ctx, c, "SIGSTOP to the next grant, idle")
}

func (f fault) measure(ctx context.Context, c *cluster.Cluster, title string) error {
	probe, err := remote.New(c.Endpoints(), remote.Credentials{})
	if err != nil {
		return err
	}
	defer probe.Close()
	outages := make([]time.Duration, *rounds)
	for i := range outages {
		if outages[i], err = f.outage(ctx, c, probe); err != nil {
			return err
		}
	}
	slices.Sort(outages)
	percentile := func(p int) time.Duration { return outages[(len(outages)*p+99)/100-1].Round(time.Millisecond) }
	fmt.Printf("%s: median %v, p90 %v, max %v, in %d rounds.\n", title, percentile(50), percentile(90), percentile(100), *rounds)
	return nil
}

// outage lasts from just before the signal to the reply to a call that began after it,
// by a caller that was connected to the old leader.
func (f fault) outage(ctx context.Context, c *cluster.Cluster, probe *remote.Cluster) (time.Duration, error) {
	pause(ctx, reign+rand.N(reign))
	leader, err := c.AwaitLeader(ctx)
	if err != nil {
		return 0, err
	}
	if err := grant(ctx, probe); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := f.strike(leader); err != nil {
		return 0, err
	}
	if err := grant(ctx, probe); err != nil {
		return 0, err
	}
	outage := time.Since(began)
	if err := f.heal(leader, ctx); err != nil {
		return 0, err
	}
	return outage, c.AwaitReady(ctx)
}
