// Package servertest runs an allot cluster inside a test's process: real nodes,
// on loopback ports and temporary directories.
//
//	cluster := servertest.Start(t, "orders")
//	c, err := client.New(cluster.Endpoints())
package servertest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server"
)

const (
	nodes        = 3
	setUpTimeout = time.Minute
)

// Cluster is three nodes, numbered from 0. Its methods fail the test on an error,
// so call them from the test's goroutine.
type Cluster struct {
	t      testing.TB
	remote *remote.Cluster
	ports  [nodes]*port
	dirs   [nodes]string
	nodes  [nodes]*server.Node // nil while stopped
}

// Start returns an initialised cluster that has the named sequences, with default
// settings. It is stopped when the test ends.
func Start(t testing.TB, sequences ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	for i := range nodes {
		var err error
		c.dirs[i] = t.TempDir()
		c.ports[i], err = openPort()
		c.must(err)
		t.Cleanup(c.ports[i].close)
	}
	t.Cleanup(c.Stop)
	c.Restart()

	var err error
	c.remote, err = remote.New(c.Endpoints(), remote.Credentials{})
	c.must(err)
	t.Cleanup(c.remote.Close)
	call(c, func(ctx context.Context, node *remote.Node) (*pb.InitResponse, error) {
		return node.Admin.Init(ctx, &pb.InitRequest{Addresses: c.Endpoints()})
	})
	for _, name := range sequences {
		call(c, func(ctx context.Context, node *remote.Node) (*pb.CreateSequenceResponse, error) {
			return node.Allocator.CreateSequence(ctx, &pb.CreateSequenceRequest{Name: name})
		})
	}
	return c
}

// Endpoints are the nodes' addresses, which stay the same across restarts.
func (c *Cluster) Endpoints() []string {
	endpoints := make([]string, nodes)
	for i, p := range c.ports {
		endpoints[i] = p.Addr().String()
	}
	return endpoints
}

// Leader waits until there is a leader, and returns its number.
func (c *Cluster) Leader() int {
	c.t.Helper()
	return call(c, func(ctx context.Context, node *remote.Node) (int, error) {
		status, err := node.Admin.GetStatus(ctx, &pb.GetStatusRequest{})
		if err != nil {
			return 0, err
		}
		for i := range nodes {
			if status.GetLeader() == nodeName(i) {
				return i, nil
			}
		}
		return 0, fmt.Errorf("no leader: %v", status.GetProblems())
	})
}

// StopNode stops one node as a crash would, with no handover.
func (c *Cluster) StopNode(i int) {
	c.t.Helper()
	if node := c.nodes[i]; node != nil {
		c.nodes[i] = nil
		now, cancel := context.WithCancel(context.Background())
		cancel()
		c.must(node.Shutdown(now))
		c.must(node.Err())
	}
}

// Stop stops every node, for a test of an outage.
func (c *Cluster) Stop() {
	c.t.Helper()
	for i := range nodes {
		c.StopNode(i)
	}
}

// Restart starts the nodes that are stopped, on their old data.
func (c *Cluster) Restart() {
	c.t.Helper()
	for i := range nodes {
		if c.nodes[i] == nil {
			var err error
			c.nodes[i], err = server.Start(server.Config{Name: nodeName(i), DataDir: c.dirs[i], Listener: c.ports[i].lend()})
			c.must(err)
		}
	}
}

func nodeName(i int) string { return fmt.Sprint("n", i+1) }

func call[T any](c *Cluster, attempt remote.Attempt[T]) T {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), setUpTimeout)
	defer cancel()
	reply, err := remote.Call(ctx, c.remote, attempt)
	c.must(err)
	return reply
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("servertest: %v", err)
	}
}
