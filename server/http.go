package server

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"

	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/listen"
	"github.com/allot-ids/allot/server/internal/peer"
)

const (
	maxRequestBytes = 64 << 10
	// Init alone may carry a backup.
	maxRestoreBytes    = 256 << 20
	restoreReadTimeout = 5 * time.Minute
)

// ownGateway is the caller that a node's frontend counts as.
const ownGateway = "the node's gateway"

// serve opens the node to callers. Its own frontend is one of them, through a pipe
// that stays open while the ports drain.
func (n *Node) serve() {
	routes := n.routes()
	n.ports = n.frontend.Serve(routes, n.config.Listener, n.redis, n.config.MaxConns, n.failWith)
	own := listen.HTTPServer(routes, listen.DefaultMaxConns, n.log)
	own.BaseContext = func(net.Listener) context.Context { // the frontend has checked its callers
		return access.WithCaller(context.Background(), access.Unrestricted(ownGateway))
	}
	n.tasks.Go(func() { _ = own.Serve(n.pipe) })
	n.tasks.Go(func() {
		<-n.running.Done()
		n.ports.Close()
		_ = own.Close()
	})
}

func (n *Node) routes() http.Handler {
	s := &service{Node: n}
	limits := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxRequestBytes),
		connect.WithCompressMinBytes(4<<10), // gzip costs far more than a grant
	)
	api := connect.WithHandlerOptions(
		limits,
		connect.WithCodec(wire.JSON("json")),
		connect.WithCodec(wire.JSON("json; charset=utf-8")),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(n.sendReasons), connect.UnaryInterceptorFunc(authorize)),
	)
	reflector := grpcreflect.NewStaticReflector(pb.AllocatorServiceName, pb.AdminServiceName, grpchealth.HealthV1ServiceName)

	_, allocator := pb.NewAllocatorServiceHandler(s, api)
	_, admin := pb.NewAdminServiceHandler(s, api)
	_, restore := pb.NewAdminServiceHandler(s, api, connect.WithReadMaxBytes(maxRestoreBytes))
	forAdmins := func(h http.Handler, readTimeout time.Duration) http.Handler {
		h = n.guard.Protect(access.Caller.RequireAdmin, unhurried(h, readTimeout))
		return n.guard.Screen(func(r *http.Request) error {
			return cmp.Or(n.checkNotFromPage(r), n.checkHost(r), n.checkTokensExist(r))
		}, h)
	}
	forTokens := func(path string, h http.Handler) (string, http.Handler) {
		return path, n.guard.Protect(access.Caller.RequireToken, h)
	}

	mux := http.NewServeMux()
	mux.Handle("/"+pb.AllocatorServiceName+"/", n.guard.Screen(n.checkNotFromPage, n.guard.Protect(access.Caller.RequireAnySequence, allocator)))
	mux.Handle("/"+pb.AdminServiceName+"/", forAdmins(admin, listen.ReadTimeout))
	mux.Handle(pb.AdminServiceInitProcedure, forAdmins(restore, restoreReadTimeout))
	mux.Handle("GET "+peer.Path, n.guard.Protect(n.requirePeer, n.transport))
	mux.Handle(forTokens(grpcreflect.NewHandlerV1(reflector, limits)))
	mux.Handle(forTokens(grpcreflect.NewHandlerV1Alpha(reflector, limits)))
	n.mountStatusPage(mux)
	observed := http.NewServeMux()
	n.metrics.Mount(observed, n.guard, n.config.Profiling)
	mux.Handle("/metrics", observed)
	mux.Handle("/debug/pprof/", n.guard.Screen(n.checkHost, observed))

	// Only the health checks are open to all.
	mux.Handle(grpchealth.NewHandler(s, limits))
	mux.HandleFunc("GET /healthz", listen.OK)
	mux.HandleFunc("GET /readyz", n.serveReady)
	return mux
}

// unhurried is for the admin calls, of which some take minutes.
func unhurried(next http.Handler, readTimeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deadlines := http.NewResponseController(w)
		_ = deadlines.SetReadDeadline(time.Now().Add(readTimeout))
		_ = deadlines.SetWriteDeadline(time.Now().Add(time.Hour))
		next.ServeHTTP(w, r)
	})
}

// sendReasons lets the handlers return plain errors.
func (n *Node) sendReasons(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		reply, err := next(ctx, req)
		if err != nil {
			// An error is counted where its caller is: by the node that forwarded, or by the frontend.
			if caller, _ := access.CallerOf(ctx); forwardedTo(ctx) == "" && caller.Name != ownGateway {
				n.metrics.CountError(err)
			}
			return nil, wire.ToConnect(err)
		}
		return reply, nil
	}
}
