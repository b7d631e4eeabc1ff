package peer

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestNoCallReachesAStranger(t *testing.T) {
	for name, test := range map[string]struct {
		id            raft.ServerID
		cluster, says string
	}{
		"emptied directory": {"n2/new", "", "this is node n2/new, not n2/b"},
		"another member":    {"n3/c", "c1", "this is node n3/c, not n2/b"},
		"another cluster":   {"n2/b", "c2", "belongs to cluster c2"},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := newEnd(t, "n1/a", "c1"), newEnd(t, test.id, test.cluster)
			for call, err := range map[string]error{
				"heartbeat":   from.heartbeat("n2/b", to.Address),
				"vote":        from.RequestVote("n2/b", to.Address, new(raft.RequestVoteRequest), new(raft.RequestVoteResponse)),
				"pre-vote":    from.RequestPreVote("n2/b", to.Address, new(raft.RequestPreVoteRequest), new(raft.RequestPreVoteResponse)),
				"timeout now": from.TimeoutNow("n2/b", to.Address, new(raft.TimeoutNowRequest), new(raft.TimeoutNowResponse)),
				"snapshot":    from.InstallSnapshot("n2/b", to.Address, new(raft.InstallSnapshotRequest), new(raft.InstallSnapshotResponse), http.NoBody),
			} {
				if !errors.Is(err, ErrStranger) || !strings.Contains(err.Error(), test.says) {
					t.Errorf("%s: got %v, want ErrStranger with %q", call, err, test.says)
				}
			}
			to.wantCalls(t, 0)
			if got := to.Identity.ClusterID(); got != test.cluster {
				t.Errorf("the stranger went from cluster %q to %q", test.cluster, got)
			}
		})
	}
}

func TestPooledConnectionIsNotReusedForAnotherID(t *testing.T) {
	from, to := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/new", "c1")
	must(t, from.heartbeat(to.id, to.Address))
	if err := from.heartbeat("n2/old", to.Address); !errors.Is(err, ErrStranger) {
		t.Errorf("got %v, want ErrStranger", err)
	}
	to.wantCalls(t, 1)
}

func TestEmptyNodeJoinsTheClusterThatKnowsItsID(t *testing.T) {
	from, to := newEnd(t, "n1/a", "c1"), newEnd(t, "n2/b", "")
	must(t, from.heartbeat(to.id, to.Address))
	if got := to.Identity.ClusterID(); got != "c1" {
		t.Errorf("the node is in cluster %q, want c1", got)
	}
}

func TestHandshakeNeedsTheVersionAndACluster(t *testing.T) {
	to := newEnd(t, "n2/b", "")
	for _, test := range []struct{ version, cluster string }{{"allot-raft/2", "c1"}, {"", "c1"}, {protocol, ""}} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+string(to.Address)+Path, nil)
		must(t, err)
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {test.version}, clusterHeader: {test.cluster}, nodeHeader: {"n2/b"}}
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != http.StatusUpgradeRequired || resp.Header.Get("Upgrade") != protocol || to.Identity.ClusterID() != "" {
			t.Errorf("%+v: got %s, an offer of %q, and cluster %q", test, resp.Status, resp.Header.Get("Upgrade"), to.Identity.ClusterID())
		}
	}
}

func TestHandshakeWithAFrozenPeerTimesOut(t *testing.T) {
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer frozen.Close()
	from := newEnd(t, "n1/a", "c1", func(o *Options) { o.Timeout = 50 * time.Millisecond })
	if err := from.heartbeat("n2/b", raft.ServerAddress(frozen.Addr().String())); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}
