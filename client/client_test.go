package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot-ids/allot/client"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func TestBadInputIsRefusedWithoutARequest(t *testing.T) {
	if _, err := client.New(nil); err == nil {
		t.Error("a client was made with no endpoint")
	}
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		for _, option := range []client.SequenceOption{
			client.WithRangeSize(0), client.WithRangeSize(-1), client.WithRunway(0),
			client.WithPrefetchAt(0), client.WithPrefetchAt(1), client.WithPrefetchAt(math.NaN()),
		} {
			_, err := c.Sequence(patiently(t), "orders", option)
			wantOnly(t, err, client.ErrInvalid)
		}
		_, err := c.Sequence(patiently(t), "no good")
		wantOnly(t, err, client.ErrInvalid)
		wantOnly(t, c.CreateSequence(patiently(t), "orders", client.Settings{Start: n(-1)}), client.ErrInvalid)
		wantRequests(t, f, 0)
	})
}

func TestTokenAndTLSReachTheNode(t *testing.T) {
	node := newFake(t, client.Settings{}).handler()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer secret" {
			t.Errorf("%s came with %q", r.URL.Path, got)
		}
		node.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	c := connect(t, []string{server.Listener.Addr().String()}, client.WithToken("secret"), client.WithTLS(&tls.Config{RootCAs: roots}))
	wantIDs(t, open(t, c, "orders"), 1, 3)
}

func TestRequestNamesTheClusterAndTheHighestIDSeen(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		s := open(t, c, "orders", client.WithRangeSize(10))
		if first := f.last(); first.After != nil || !first.GetAllowFewer() {
			t.Errorf("the first request is %v, want one with no after that allows fewer", first)
		}
		open(t, c, "orders", client.WithRangeSize(10))
		wantIDs(t, s, 1, 5)
		synctest.Wait()
		if got := f.last(); got.GetClusterId() != "c1" || got.GetAfter() != 20 {
			t.Errorf("the prefetch is %v, want it to name c1, and the 20 that the other handle holds", got)
		}
	})
}

func TestRewoundClusterIsRefusedUntilItIsAdvanced(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		s := open(t, c, "orders", client.WithRangeSize(10))
		f.locked(func() { f.orders.Next = 10 })
		wantIDs(t, s, 1, 10)
		wantNextToFail(t, s, client.ErrRewound)
		_, err := c.Sequence(patiently(t), "orders")
		wantOnly(t, err, client.ErrRewound)
		f.locked(func() { must(t, f.orders.Advance(500)) })
		wantIDs(t, s, 501, 520)
	})
}

func TestClientFollowsADescendantAndNeverGoesBack(t *testing.T) {
	simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
		s := open(t, c, "orders", client.WithRangeSize(10))
		f.locked(func() { f.lineage = []string{"c1", "c2"} })
		wantIDs(t, s, 1, 11)
		f.locked(func() { f.lineage = []string{"c1"} })
		wantIDs(t, s, 12, 20)
		wantNextToFail(t, s, client.ErrWrongCluster)
		_, err := c.Sequence(patiently(t), "orders")
		wantOnly(t, err, client.ErrWrongCluster)
	})
}

func TestLateGrantOfAnAncestorIsDropped(t *testing.T) {
	f := newFake(t, client.Settings{})
	c, ctx := connect(t, f.endpoints), patiently(t)
	s := open(t, c, "orders", client.WithRangeSize(10))
	// While c1's answer to the prefetch is on its way, another handle meets c2.
	f.locked(func() {
		f.intercept = func(context.Context) (*pb.AllocateResponse, error) {
			f.locked(func() { f.lineage, f.orders.Next, f.intercept = []string{"c1", "c2"}, 1001, nil })
			_, err := c.Sequence(ctx, "orders")
			return &pb.AllocateResponse{ClusterId: "c1", Range: &pb.Range{First: 11, Last: 20, Increment: 1}}, err
		}
	})
	wantIDs(t, s, 1, 10)
	if id, err := s.Next(ctx); err != nil || id < 1001 || f.last().GetClusterId() != "c2" {
		t.Errorf("got %d, %v after the request %v; want an ID of c2", id, err, f.last())
	}
}

func TestImpossibleGrantIsNeverHandedOut(t *testing.T) {
	for name, reply := range map[string]*pb.AllocateResponse{
		"replayed":     {ClusterId: "c1", Range: &pb.Range{First: 1, Last: 10, Increment: 1}},
		"overlapping":  {ClusterId: "c1", Range: &pb.Range{First: 10, Last: 19, Increment: 1}},
		"backwards":    {ClusterId: "c1", Range: &pb.Range{First: 20, Last: 11, Increment: 1}},
		"no increment": {ClusterId: "c1", Range: &pb.Range{First: 11, Last: 20}},
		"empty":        {},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, client.Settings{}, func(t *testing.T, f *fake, c *client.Client) {
				s := open(t, c, "orders", client.WithRangeSize(10))
				f.answer(reply, nil)
				wantIDs(t, s, 1, 10)
				_, err := s.Next(within(t, time.Second))
				wantOnly(t, err, client.ErrUnavailable)
				f.answer(nil, nil)
				wantIDs(t, s, 11, 20)
			})
		})
	}
}
