package server

import (
	"slices"
	"sync"
	"testing"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func TestConcurrentInitsMakeOneCluster(t *testing.T) {
	t.Parallel()
	nodes, addresses := startNodes(t, 3)
	replies, errs := make([]*pb.InitResponse, 6), make([]error, 6)
	var runs sync.WaitGroup
	for i := range replies {
		rotated := slices.Concat(addresses[i/2:], addresses[:i/2])
		runs.Go(func() { replies[i], errs[i] = nodes[i%3].initialise(rotated) })
	}
	runs.Wait()
	var created int
	for i, reply := range replies {
		must(t, errs[i])
		if reply.GetCreated() {
			created++
		}
		n := nodes[i%3]
		eventually(t, "the node has joined", func() bool { return n.disk.ClusterID() != "" })
		if id := n.disk.ClusterID(); id != replies[0].GetClusterId() || id != reply.GetClusterId() {
			t.Errorf("%s is in cluster %s, and the replies are %v", n.config.Name, id, replies)
		}
	}
	if created != 1 {
		t.Errorf("%d runs claim to have made the cluster, want 1", created)
	}
}

func TestRepeatedInitChangesNothing(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	leader.wantNext(1)
	clusterID := leader.disk.ClusterID()
	reply, err := followers[0].initialise([]string{followers[1].Address(), "http://" + leader.Address(), followers[0].Address()})
	must(t, err)
	if reply.GetCreated() || reply.GetClusterId() != clusterID || reply.GetLeader() != leader.config.Name {
		t.Errorf("got %v, want cluster %s as it was", reply, clusterID)
	}
	leader.wantNext(2)
}

func TestInterruptedInitIsCompletedByTheNext(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(host *testNode, all []*pb.DescribeNodeResponse){
		"after the cluster ID": func(host *testNode, _ []*pb.DescribeNodeResponse) {
			must(host.t, host.disk.Found())
			host.crash()
			host.boot()
		},
		"after the first configuration": func(host *testNode, all []*pb.DescribeNodeResponse) {
			must(host.t, host.bootstrap(all))
			eventually(host.t, "the host leads", host.group.leads)
			host.postAllocate(`{"sequence":"orders"}`, forwardedHeader, string(host.id)). // so that it does not wait
													wantRefusal(host.t, httpRefusal{503, "unavailable", "not_ready", "run it again"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes, addresses := startNodes(t, 3)
			all, err := nodes[0].meet(t.Context(), addresses)
			must(t, err)
			interrupt(nodes[0], all)
			if reply, err := nodes[1].initialise(addresses); !reply.GetCreated() {
				t.Fatalf("got %v and error %v, want a new cluster", reply, err)
			}
			nodes[2].create("orders", nil)
			nodes[0].wantNext(1)
		})
	}
}

func TestRefusedInitLeavesTheNodesEmpty(t *testing.T) {
	t.Parallel()
	member, _ := startCluster(t, 1)
	n, twin, down := startNode(t, "n2"), startNode(t, "n2"), startNode(t, "n3")
	down.crash()
	astray := startNode(t, "n4", func(c *Config) { c.Advertise = twin.Address() })
	for _, test := range []struct {
		addresses []string
		reason    rangealloc.Reason
		phrase    string
	}{
		{nil, rangealloc.ErrInvalid, "1 to 9 nodes"},
		{slices.Repeat([]string{n.Address()}, 10), rangealloc.ErrInvalid, "1 to 9 nodes"},
		{[]string{n.Address(), n.Address()}, rangealloc.ErrInvalid, "named twice"},
		{[]string{n.Address(), twin.Address()}, rangealloc.ErrPrecondition, "both called n2"},
		{[]string{n.Address(), down.Address()}, rangealloc.ErrPrecondition, "cannot reach a node at " + down.Address()},
		{[]string{n.Address(), astray.socketAddress()}, rangealloc.ErrPrecondition, "correct its --advertise"},
		{[]string{n.Address(), member.Address()}, rangealloc.ErrPrecondition, "n2 is empty"},
	} {
		_, err := n.initialise(test.addresses)
		wantRefusal(t, err, test.reason, test.phrase)
		if joined := n.disk.ClusterID() + twin.disk.ClusterID() + astray.disk.ClusterID(); joined != "" {
			t.Fatalf("%v: a node joined cluster %s", test.addresses, joined)
		}
	}
}

// described is a node's account of itself. Its name and address come from its ID.
func described(id, clusterID string, seated ...string) *pb.DescribeNodeResponse {
	node := &pb.DescribeNodeResponse{Id: id, Name: id[:2], Address: id[:2] + ":7400", ClusterId: clusterID, Format: 1, NewestFormat: 1}
	for _, id := range seated {
		node.Seats = append(node.Seats, &pb.Seat{Id: id, Address: id[:2] + ":7400", Voter: true})
	}
	return node
}

func TestChooseHost(t *testing.T) {
	type nodes = []*pb.DescribeNodeResponse
	founder := described("n1/a", "c1", "n1/a", "n2/b")
	for name, test := range map[string]struct {
		nodes  nodes
		host   string
		reason rangealloc.Reason
		phrase string
	}{
		"all empty":                   {nodes: nodes{described("n1/a", ""), described("n3/c", ""), described("n2/b", "")}, host: "n3/c"},
		"cut before a peer heard":     {nodes: nodes{founder, described("n2/b", "")}, host: "n1/a"},
		"cut before a peer had seats": {nodes: nodes{founder, described("n2/b", "c1")}, host: "n1/a"},
		"complete":                    {nodes: nodes{founder, described("n2/b", "c1", "n1/a", "n2/b")}, host: "n2/b"},
		"a removed node":              {nodes: nodes{founder, described("n3/c", "c1", "n1/a", "n2/b")}, host: "n1/a"},
		"a run under way":             {nodes: nodes{described("n1/a", "c1"), described("n2/b", "")}, reason: rangealloc.ErrNotReady, phrase: "joining"},
		"an emptied member":           {nodes: nodes{founder, described("n2/new", "")}, reason: rangealloc.ErrPrecondition, phrase: "n2 is empty"},
		"two clusters":                {nodes: nodes{founder, described("n3/c", "c2", "n3/c")}, reason: rangealloc.ErrPrecondition, phrase: "n1 to cluster c1"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 { // the order of the addresses must not matter
				slices.Reverse(test.nodes)
				if host, err := chooseHost(test.nodes); test.host == "" {
					wantRefusal(t, err, test.reason, test.phrase)
				} else if host.GetId() != test.host {
					t.Errorf("got %q and error %v, want %s", host.GetId(), err, test.host)
				}
			}
		})
	}
}
