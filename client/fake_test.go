package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// fake is a node with one sequence, "orders", under the real rules. It records
// requests for ranges, and a test can refuse, hold or answer them in its place.
type fake struct {
	pb.UnimplementedAllocatorServiceHandler
	endpoints []string

	mu        sync.Mutex
	lineage   []string // the cluster's ancestors, and then its own ID
	orders    rangealloc.Sequence
	requests  []*pb.AllocateRequest
	intercept func(context.Context) (*pb.AllocateResponse, error) // two nils let the request through
}

func (f *fake) handler() http.Handler {
	_, handler := pb.NewAllocatorServiceHandler(f)
	return handler
}

func newFake(t *testing.T, set client.Settings) *fake {
	orders, err := rangealloc.New("orders", set)
	must(t, err)
	f := &fake{lineage: []string{"c1"}, orders: orders}
	server := httptest.NewUnstartedServer(f.handler())
	// An idle connection would keep synctest's clock from moving.
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	t.Cleanup(server.Close)
	f.endpoints = []string{server.URL}
	return f
}

// simulate runs a test on synctest's clock, which stands still while a request is
// in flight. So synctest.Wait returns once every prefetch has landed or backed off.
func simulate(t *testing.T, set client.Settings, test func(*testing.T, *fake, *client.Client)) {
	f := newFake(t, set)
	synctest.Test(t, func(t *testing.T) { test(t, f, connect(t, f.endpoints)) })
}

func (f *fake) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) seen() (requests []*pb.AllocateRequest) {
	f.locked(func() { requests = slices.Clone(f.requests) })
	return requests
}

func (f *fake) last() *pb.AllocateRequest {
	requests := f.seen()
	return requests[len(requests)-1]
}

func (f *fake) asked(count int64) bool {
	return slices.ContainsFunc(f.seen(), func(req *pb.AllocateRequest) bool { return req.GetCount() == count })
}

func (f *fake) answer(reply *pb.AllocateResponse, err error) {
	f.locked(func() { f.intercept = func(context.Context) (*pb.AllocateResponse, error) { return reply, err } })
}

// hold keeps requests waiting until release. The channel closes when one has arrived.
func (f *fake) hold() (arrived <-chan struct{}, release func()) {
	first, gate := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	f.locked(func() {
		f.intercept = func(ctx context.Context) (*pb.AllocateResponse, error) {
			announce()
			select {
			case <-gate:
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		}
	})
	return first, func() { close(gate) }
}

func (f *fake) admit(clusterID string) (own string, err error) {
	if clusterID != "" && !slices.Contains(f.lineage, clusterID) {
		return "", wire.ToConnect(rangealloc.ErrWrongCluster)
	}
	return f.lineage[len(f.lineage)-1], nil
}

func (f *fake) GetSequence(_ context.Context, req *pb.GetSequenceRequest) (*pb.GetSequenceResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	own, err := f.admit(req.GetClusterId())
	return &pb.GetSequenceResponse{Sequence: wire.FromSequence(f.orders), ClusterId: own}, err
}

func (f *fake) Allocate(ctx context.Context, req *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	f.mu.Lock()
	f.requests = append(f.requests, req)
	intercept := f.intercept
	f.mu.Unlock()
	if intercept != nil {
		if reply, err := intercept(ctx); err != nil {
			return nil, wire.ToConnect(err)
		} else if reply != nil {
			return reply, nil
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	own, err := f.admit(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	granted, err := f.orders.Allocate(rangealloc.Request{Count: req.GetCount(), AllowFewer: req.GetAllowFewer(), After: req.After})
	if err != nil {
		return nil, wire.ToConnect(err)
	}
	return &pb.AllocateResponse{Range: wire.FromRange(granted), ClusterId: own}, nil
}
