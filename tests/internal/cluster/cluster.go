// Package cluster runs real allot processes on loopback, and does to them what
// operators and failures do. It reports by errors, so that programs can use it;
// package clustertest ties it to a test.
//
// Every wait is for a condition, and lasts at most as long as its context.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Cluster is a set of nodes, which need be neither running nor members. It is
// safe for concurrent use.
type Cluster struct {
	Binary Binary
	// Dir holds each node's data in NAME, and its log in NAME.log.
	Dir string

	mu    sync.Mutex
	nodes []*Node
}

// Add makes a node, named n1, n2 and so on, and reserves its port. It is not started.
func (c *Cluster) Add(flags ...string) (*Node, error) {
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	name := fmt.Sprintf("n%d", len(c.nodes)+1)
	node := &Node{
		Name:    name,
		Address: port.Address,
		Dir:     filepath.Join(c.Dir, name),
		Binary:  c.Binary,
		Flags:   slices.Clone(flags),
		logPath: filepath.Join(c.Dir, name+".log"),
		port:    port,
	}
	c.nodes = append(c.nodes, node)
	return node, nil
}

// Form adds nodes with the given flags until there are size, starts them all, runs
// allot init, and waits until they are ready.
func (c *Cluster) Form(ctx context.Context, size int, flags ...string) error {
	for len(c.Nodes()) < size {
		if _, err := c.Add(flags...); err != nil {
			return err
		}
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	if _, err := c.Output(ctx, "init"); err != nil {
		return err
	}
	return c.AwaitReady(ctx)
}

// Start starts the nodes that are not running.
func (c *Cluster) Start(ctx context.Context) error {
	for _, node := range c.Nodes() {
		if node.Running() {
			continue
		}
		if err := node.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Kill sends SIGKILL to every node.
func (c *Cluster) Kill() error { return c.each((*Node).Kill) }

// Close kills every node and frees its port, but leaves the files. It fails if a
// node had a data race, or ended without being asked to.
func (c *Cluster) Close() error { return c.each((*Node).close) }

// each acts on all nodes at once, so that none has time to react to another's fate.
func (c *Cluster) each(act func(*Node) error) error {
	nodes := c.Nodes()
	failures := make([]error, len(nodes))
	var wg sync.WaitGroup
	for i, node := range nodes {
		wg.Go(func() { failures[i] = act(node) })
	}
	wg.Wait()
	return errors.Join(failures...)
}

// Nodes lists the nodes in the order in which they were added.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Running lists the nodes that are started and not frozen, but for those given.
func (c *Cluster) Running(except ...*Node) []*Node {
	return slices.DeleteFunc(c.Nodes(), func(n *Node) bool { return !n.Running() || slices.Contains(except, n) })
}

// Endpoints lists the address of every node.
func (c *Cluster) Endpoints() []string {
	var addresses []string
	for _, node := range c.Nodes() {
		addresses = append(addresses, node.Address)
	}
	return addresses
}

// Run is Binary.Run for a client command, with every node as an endpoint.
func (c *Cluster) Run(ctx context.Context, args ...string) (Result, error) {
	return c.Binary.Run(ctx, c.aim(args)...)
}

// Output is Run for a command that must succeed. It returns the standard output.
func (c *Cluster) Output(ctx context.Context, args ...string) (string, error) {
	return c.Binary.Output(ctx, c.aim(args)...)
}

// aim adds the endpoints and a timeout fit for a busy machine, unless args has its own.
func (c *Cluster) aim(args []string) []string {
	for _, flag := range [][]string{{"--endpoints", strings.Join(c.Endpoints(), ",")}, {"--timeout", "45s"}} {
		if !slices.Contains(args, flag[0]) {
			args = slices.Concat(args, flag)
		}
	}
	return args
}
