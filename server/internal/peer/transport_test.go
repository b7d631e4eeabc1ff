package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestHeartbeatsGoThroughRaftsMainLoop(t *testing.T) {
	from, to := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/b", "c1")
	to.SetHeartbeatHandler(func(rpc raft.RPC) { rpc.Respond(nil, errors.New("took the fast path")) })
	must(t, from.heartbeat(to.id, to.Address))
	to.wantCalls(t, 1)
}

func TestReplicationIsNotPipelined(t *testing.T) {
	from, to := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/b", "c1")
	if _, err := from.AppendEntriesPipeline(to.id, to.Address); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("got %v, want no pipeline", err)
	}
}

func TestDNSNameStaysAName(t *testing.T) {
	const name = "localhost:7400"
	if got := newEnd(t, "n1/a", "c1", func(o *Options) { o.Address = name }).LocalAddr(); got != name {
		t.Errorf("got %s, want %s", got, name)
	}
}

func TestCloseEndsAcceptedConnections(t *testing.T) {
	from, to := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/b", "c1")
	conn, err := from.Connect(t.Context(), to.id, to.Address)
	must(t, err)
	must(t, to.Close())
	must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want EOF", err)
	}
}

func TestCloseEndsPooledConnections(t *testing.T) {
	var pooled net.Conn
	to := newEnd(t, "n2/b", "c1")
	from := newEnd(t, "n1/a", "c1", func(o *Options) {
		o.Dial = func(ctx context.Context, id raft.ServerID, address raft.ServerAddress) (_ net.Conn, err error) {
			pooled, err = dial(ctx, id, address)
			return pooled, err
		}
	})
	must(t, from.heartbeat(to.id, to.Address))
	must(t, from.Close())
	if _, err := pooled.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v, want a closed connection", err)
	}
}

func TestFailedNodeNeitherSpeaksNorAnswers(t *testing.T) {
	failed, other := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/b", "c1")
	must(t, failed.heartbeat(other.id, other.Address))
	must(t, other.heartbeat(failed.id, failed.Address))
	failed.cutOff()
	if failed.heartbeat(other.id, other.Address) == nil || other.heartbeat(failed.id, failed.Address) == nil {
		t.Error("a call succeeded after the node was cut off")
	}
	other.wantCalls(t, 1)
}

func TestAppendEntriesIsRetriedWhileItIsWanted(t *testing.T) {
	const lastRefusal = 3
	for name, test := range map[string]struct {
		deposed, closed bool // at the last refusal
		want            error
	}{
		"the follower returns":  {},
		"the leader is deposed": {deposed: true, want: syscall.ECONNREFUSED},
		"the transport closes":  {closed: true, want: syscall.ECONNREFUSED},
	} {
		t.Run(name, func(t *testing.T) {
			var from *end
			to, dials := newEnd(t, "n2/b", "c1"), 0
			from = newEnd(t, "n1/a", "c1", func(o *Options) {
				o.Dial = func(ctx context.Context, id raft.ServerID, address raft.ServerAddress) (net.Conn, error) {
					if dials++; dials > lastRefusal {
						return dial(ctx, id, address)
					}
					if dials == lastRefusal && test.closed {
						must(t, from.Close())
					}
					return nil, syscall.ECONNREFUSED
				}
				o.Leading = func(id raft.ServerID, address raft.ServerAddress, term uint64) bool {
					return id == to.id && address == to.Address && term == 7 && (dials < lastRefusal || !test.deposed)
				}
			})
			if err := from.heartbeat(to.id, to.Address); !errors.Is(err, test.want) || dials < lastRefusal {
				t.Errorf("got %v after %d dials, want %v", err, dials, test.want)
			}
		})
	}
}

func TestFailedSnapshotReturnsOnlyWhenTheMemberIsBack(t *testing.T) {
	to, refusals := newEnd(t, "n2/b", "c1"), 3
	from := newEnd(t, "n1/a", "c1", func(o *Options) {
		o.Leading = func(raft.ServerID, raft.ServerAddress, uint64) bool { return true }
		o.Dial = func(ctx context.Context, id raft.ServerID, address raft.ServerAddress) (net.Conn, error) {
			if refusals--; refusals >= 0 {
				return nil, syscall.ECONNREFUSED
			}
			return dial(ctx, id, address)
		}
	})
	err := from.InstallSnapshot(to.id, to.Address, new(raft.InstallSnapshotRequest), new(raft.InstallSnapshotResponse), http.NoBody)
	if !errors.Is(err, syscall.ECONNREFUSED) || refusals >= 0 {
		t.Errorf("got %v with %d refusals to go, want the first refusal after the last", err, refusals)
	}
	to.wantCalls(t, 0)
}

func TestVoteGetsPastAConnectionFromBeforeARestart(t *testing.T) {
	before, after := newEnd(t, "n2/b", "c1"), newEnd(t, "n2/b", "c1")
	running := before
	from := newEnd(t, "n1/a", "c1", func(o *Options) {
		o.Dial = func(ctx context.Context, id raft.ServerID, _ raft.ServerAddress) (net.Conn, error) {
			return dial(ctx, id, running.Address)
		}
	})
	must(t, from.heartbeat(before.id, before.Address))
	must(t, before.Close())
	running = after

	var vote raft.RequestVoteResponse
	must(t, from.RequestVote(before.id, before.Address, new(raft.RequestVoteRequest), &vote))
	if !vote.Granted {
		t.Error("the vote did not arrive")
	}
	after.wantCalls(t, 1)
}

func TestCampaignNeedsNoNetwork(t *testing.T) {
	e := newEnd(t, "n1/a", "c1", func(o *Options) {
		o.Dial = func(context.Context, raft.ServerID, raft.ServerAddress) (net.Conn, error) {
			return nil, syscall.ECONNREFUSED
		}
	})
	must(t, e.Campaign())
	e.wantCalls(t, 1)
}
