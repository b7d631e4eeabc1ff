package server

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func TestStartRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	running := startNode(t, "n1")
	for phrase, change := range map[string]func(*Config){
		"bad node name":          func(c *Config) { c.Name = "n/1" },
		"needs a data directory": func(c *Config) { c.DataDir = "" },
		"must not be negative":   func(c *Config) { c.MaxWaiting = -1 },
		"trailing logs":          func(c *Config) { c.TrailingLogs = maxApplies },
		"ElectionTimeout":        func(c *Config) { c.ElectionTimeout = 10 * time.Millisecond },
		"pass --advertise":       func(c *Config) { c.Advertise = "0.0.0.0:7400" },
		"address already in use": func(c *Config) { c.Listen = running.Address() },
		"in use by another":      func(c *Config) { c.DataDir = running.config.DataDir },
		"--insecure":             func(c *Config) { c.Listener = publicListener{} },
	} {
		t.Run(phrase, func(t *testing.T) {
			config := Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0"}
			change(&config)
			node, err := Start(config)
			if err == nil {
				must(t, node.Shutdown(t.Context()))
			}
			wantError(t, err, phrase)
		})
	}
}

// publicListener claims an address beyond loopback, and binds none.
type publicListener struct{}

func (publicListener) Addr() net.Addr            { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 7400} }
func (publicListener) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (publicListener) Close() error              { return nil }

func TestShutdownHandsOverLeadership(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	must(t, leader.Shutdown(t.Context()))
	if !followers[0].group.leads() && !followers[1].group.leads() {
		t.Error("the leader left no successor")
	}
	followers[0].wantNext(1)
}

func TestShutdownLetsARequestInFlightFinish(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	stopping, before := followers[0], leader.lastIndex()
	release := holdCommits(t, []*testNode{leader})
	answered, stopped := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := stopping.take(t.Context())
		answered <- err
	}()
	eventually(t, "the request is with the leader", func() bool { return leader.lastIndex() > before })
	go func() { stopped <- stopping.Shutdown(t.Context()) }()
	eventually(t, "the node drains", stopping.draining.Load)
	wantError(t, stopping.ready(t.Context()), "stopping")
	release()
	must(t, <-answered)
	must(t, <-stopped)
}

func TestLeaderWhoseDiskFailsGrantsNothingAndMakesWay(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	must(t, leader.disk.Close())
	if id, err := leader.take(t.Context()); err == nil {
		t.Fatalf("got ID %d from a leader that cannot write", id)
	}
	<-leader.Failed()
	wantError(t, leader.Err(), "database not open")
	followers[0].campaign()
	followers[1].wantNext(1)
}

func TestUnreadableCommandEndsTheNodeForGood(t *testing.T) {
	t.Parallel()
	n, _ := startCluster(t, 1)
	n.group.raft().Apply([]byte("no command of any format"), 0)
	<-n.Failed()
	wantError(t, n.Err(), "log entry")
	n.crash()
	n.settings.Listener = n.listen()
	_, err := Start(n.settings)
	wantError(t, err, "log entry")
}

func TestUnreadableSnapshotEndsTheNode(t *testing.T) {
	t.Parallel()
	n := startNode(t, "n1")
	err := strictFSM{n.fsm, n.failWith}.Restore(io.NopCloser(strings.NewReader("no snapshot of any format")))
	wantError(t, err, "snapshot")
	wantError(t, n.Err(), "snapshot")
}
