// Command demo has SDK clients take IDs from three allot processes while it kills
// one leader after another. It exits with 1 on a duplicate or a failed call.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/load"
)

const (
	clients   = 8
	rangeSize = 1000
	// reign is how long a whole cluster is left in peace.
	reign = time.Second
)

func main() {
	duration := flag.Duration("duration", 15*time.Second, "how long to go on killing leaders")
	flag.Parse()
	if err := run(*duration); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(duration time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "allot-demo-")
	if err != nil {
		return err
	}
	fmt.Println("Building allot.")
	c := &cluster.Cluster{Dir: dir}
	if c.Binary, err = cluster.Build(ctx, dir); err == nil {
		err = errors.Join(demonstrate(ctx, c, duration), c.Close())
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	} else if err != nil {
		return fmt.Errorf("%w\nthe nodes' logs and data are in %s", err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func demonstrate(ctx context.Context, c *cluster.Cluster, duration time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, duration+time.Minute)
	defer cancel()
	if err := c.Form(limited, 3); err != nil {
		return err
	}
	traffic, err := load.Start(limited, load.Config{Endpoints: c.Endpoints(), Sequence: "demo", Clients: clients, RangeSize: rangeSize})
	if err != nil {
		return err
	}
	fmt.Printf("%d clients take IDs from three nodes for %v.\n", clients, duration)
	fmt.Printf("Ranges are pinned at %s IDs, so the clients run dry and must wait for each new leader.\n\n", grouped(rangeSize))

	kills, err := killLeaders(limited, c, traffic, duration)
	result := traffic.Stop(limited)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	const row = "%-15s %12s\n"
	fmt.Println()
	fmt.Printf(row, "leaders killed", grouped(kills))
	fmt.Printf(row, "ranges used", grouped(result.Grants))
	fmt.Printf(row, "longest call", result.LongestCall.Round(time.Millisecond))
	fmt.Printf(row, "IDs", grouped(result.IDs))
	fmt.Printf(row, "duplicates", grouped(result.Duplicates))
	fmt.Printf(row, "failed calls", grouped(result.Failed))
	return errors.Join(err, result.Err())
}

func killLeaders(ctx context.Context, c *cluster.Cluster, traffic *load.Load, duration time.Duration) (kills int, err error) {
	for began := time.Now(); ; kills++ {
		select {
		case <-ctx.Done():
			return kills, ctx.Err()
		case <-time.After(reign):
		}
		if time.Since(began) >= duration {
			return kills, nil
		}
		leader, err := c.AwaitLeader(ctx)
		if err != nil {
			return kills, err
		}
		fmt.Printf("%5.1fs %12s IDs   kill -9 %s", time.Since(began).Seconds(), grouped(traffic.Taken()), leader.Name)
		if err := replace(ctx, c, traffic, leader); err != nil {
			fmt.Println()
			return kills, err
		}
	}
}

// replace kills the leader, and brings it back once every client has had a grant
// from its successor.
func replace(ctx context.Context, c *cluster.Cluster, traffic *load.Load, leader *cluster.Node) error {
	killed := time.Now()
	if err := leader.Kill(); err != nil {
		return err
	}
	if err := traffic.AwaitGrants(ctx, 1); err != nil {
		return err
	}
	outage := time.Since(killed).Round(time.Millisecond)
	successor, err := c.AwaitLeader(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("   %s leads, and serves every client after %v\n", successor.Name, outage)
	if err := leader.Start(ctx); err != nil {
		return err
	}
	return leader.AwaitReady(ctx)
}

// grouped writes a count with commas between its thousands.
func grouped[T int | int64 | uint64](count T) string {
	digits := fmt.Sprint(count)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
