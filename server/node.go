// Package server is an allot node: one port, one data directory, and a seat in a
// Raft group. A program can embed it; allot serve is little more than Start and
// Shutdown.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/fsm"
	"github.com/allot-ids/allot/internal/pki"
	"github.com/allot-ids/allot/internal/version"
	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/disk"
	"github.com/allot-ids/allot/server/internal/frontend"
	"github.com/allot-ids/allot/server/internal/listen"
	"github.com/allot-ids/allot/server/internal/peer"
)

// logCacheEntries spares the leader a read of its disk for each entry that it sends.
const logCacheEntries = 512

// Node is a running node.
type Node struct {
	config Config
	log    hclog.Logger
	id     raft.ServerID

	disk      *disk.Disk
	fsm       *fsm.FSM
	transport *peer.Transport
	peers     *peers
	group     *group
	metrics   *nodeMetrics
	batcher   *batcher

	frontend *frontend.Frontend
	ports    *frontend.Ports
	redis    net.Listener // nil without RedisListen
	pipe     *listen.Pipe

	keyring *pki.Keyring // nil without TLS
	guard   *access.Guard
	lookups chan struct{} // a place for each token that the leader is being asked about

	// running ends when the node stops or fails.
	running  context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	draining atomic.Bool
	// changingMembers is a lock that can be waited for with a context.
	changingMembers chan struct{}

	failure  context.Context // its cause is why the node failed
	failWith context.CancelCauseFunc

	shutdownOnce sync.Once
	shutdownErr  error
}

// Start opens the data directory and begins to serve. It never makes a cluster:
// a new node waits for Init or AddMember.
func Start(config Config) (*Node, error) {
	n := &Node{config: config, changingMembers: make(chan struct{}, 1)}
	n.failure, n.failWith = context.WithCancelCause(context.Background())
	n.running, n.stop = context.WithCancel(n.failure)
	if err := n.start(); err != nil {
		n.stop()
		for _, listener := range []net.Listener{n.config.Listener, n.redis} {
			if listener != nil {
				_ = listener.Close()
			}
		}
		if n.frontend != nil {
			n.frontend.Close(context.Background())
		}
		if n.disk != nil {
			_ = n.transport.Close()
			_ = n.disk.Close()
		}
		if cause := n.Err(); cause != nil {
			return nil, cause // Raft's own error does not give it
		}
		return nil, err
	}
	return n, nil
}

func (n *Node) start() (err error) {
	if err := n.config.complete(); err != nil {
		return err
	}
	n.log = n.config.Logger
	if err := n.secure(); err != nil {
		return err
	}
	n.metrics = newNodeMetrics(n)
	n.guard.Refused = n.metrics.CountError
	if n.redis, err = n.config.listen(n.keyring); err != nil {
		return err
	}
	n.pipe = listen.NewPipe()
	if n.frontend, err = frontend.New([]string{n.config.Advertise}, n.guard, n.metrics.Registry, n.log, client.WithDialer(n.pipe.Dial)); err != nil {
		return err
	}
	if n.disk, err = openDisk(n.config, n.failWith); err != nil {
		return err
	}
	n.disk.Log.Appended = func(took time.Duration) { n.metrics.syncTime.Observe(took.Seconds()) }
	n.id = n.disk.NodeID()
	n.fsm = fsm.New(n.failWith)
	n.peers = newPeers(n.config, n.keyring)
	n.group = newGroup(n.running, n.id, n.fsm, n.failWith, n.config.ElectionTimeout)
	n.group.elected = n.metrics.leaderChanges.Inc
	n.transport = peer.New(n.running, peer.Options{
		Identity: n.disk,
		Address:  raft.ServerAddress(n.config.Advertise),
		Dial:     n.peers.dial,
		Greeted:  n.greeted,
		Leading:  n.group.leading,
		Timeout:  n.config.PeerTimeout,
		Logger:   n.log.Named("peer"),
	})
	log, err := raft.NewLogCache(logCacheEntries, n.disk.Log)
	if err != nil {
		return err
	}
	r, err := raft.NewRaft(n.config.raft(n.id), strictFSM{n.fsm, n.failWith}, log, n.disk, n.disk.Snapshots, n.transport)
	if err != nil {
		return err
	}
	n.tasks.Go(n.group.attach(r))
	n.batcher = newBatcher(n.group, n.config.MaxWaiting)
	n.tasks.Go(func() { n.batcher.run(n.running) })
	n.serve()
	n.tasks.Go(n.watchLeaders)
	n.tasks.Go(n.upkeep)

	n.log.Info("serving", "node", n.id, "address", n.config.Advertise, "cluster", n.disk.ClusterID(), "version", version.String())
	if seats := n.group.seats(); len(seats) == 1 && seats[0].ID == n.id {
		n.campaign() // there is nobody to wait for
	}
	return nil
}

// secure turns on TLS and tokens, which come together or not at all.
func (n *Node) secure() (err error) {
	n.guard = &access.Guard{Anonymous: n.config.Anonymous}
	if n.config.TLSCert == "" {
		return nil
	}
	n.guard.Lookup, n.lookups = n.lookupToken, make(chan struct{}, maxLookups)
	n.keyring, err = listen.LoadKeyring(pki.Files{Cert: n.config.TLSCert, Key: n.config.TLSKey, CA: n.config.TLSCA}, pki.Node, n.log)
	return err
}

func openDisk(config Config, fail func(error)) (*disk.Disk, error) {
	return disk.Open(disk.Options{
		Dir:          config.DataDir,
		Name:         config.Name,
		Timeout:      config.DiskTimeout,
		Fail:         fail,
		CheckCommand: func(entry []byte) error { _, err := fsm.Decode(entry); return err },
		Logger:       config.Logger.Named("snapshot"),
	})
}

// strictFSM fails the node on a snapshot that it cannot read. Raft would only log it.
type strictFSM struct {
	*fsm.FSM
	fail func(error)
}

func (f strictFSM) Restore(from io.ReadCloser) error {
	err := f.FSM.Restore(from)
	if err != nil {
		f.fail(err)
	}
	return err
}

// Address is the HOST:PORT that the node advertises.
func (n *Node) Address() string { return n.config.Advertise }

// RedisAddress is the HOST:PORT of the Redis protocol, or empty.
func (n *Node) RedisAddress() string { return listen.Address(n.redis) }

// Failed is closed when the node has met something that it cannot go on from,
// such as a failing disk, and has cut itself off. Err then gives the cause.
func (n *Node) Failed() <-chan struct{} { return n.failure.Done() }

// Err is why the node failed, or nil.
func (n *Node) Err() error { return context.Cause(n.failure) }

// Shutdown hands over leadership, lets the requests in flight finish, and
// releases the port and the data directory. When ctx ends, it skips to the last.
func (n *Node) Shutdown(ctx context.Context) error {
	n.shutdownOnce.Do(func() { n.shutdownErr = n.shutdown(ctx) })
	return n.shutdownErr
}

func (n *Node) shutdown(ctx context.Context) error {
	n.draining.Store(true)
	if n.group.leads() && len(n.group.seats()) > 1 && ctx.Err() == nil && n.Err() == nil {
		if _, err := n.transfer(ctx, ""); err != nil {
			n.log.Warn("stopping without a successor", "error", err)
		}
	}
	// Raft's connections are not drained, so the requests in flight can still commit.
	n.ports.Drain(ctx)
	n.frontend.Close(ctx)
	n.stop()

	closed := make(chan error, 1)
	go func() {
		err := n.group.raft().Shutdown().Error()
		n.tasks.Wait()
		n.peers.close()
		closed <- errors.Join(err, n.disk.Close())
	}()
	select {
	case err := <-closed:
		n.log.Info("stopped")
		return err
	case <-time.After(2 * n.config.DiskTimeout):
		return fmt.Errorf("data directory %s did not close: the disk hangs", n.config.DataDir)
	}
}
