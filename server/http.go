package server

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"

	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/listen"
	"github.com/allot-ids/allot/server/internal/peer"
)

const (
	maxRequestBytes = 64 << 10
	// Init alone may carry a backup.
	maxRestoreBytes    = 256 << 20
	restoreReadTimeout = 5 * time.Minute
)

// serve opens the node to callers. Its own frontend is one of them, through a pipe
// that stays open while the ports drain.
func (n *Node) serve() {
	routes := n.routes()
	n.ports = n.frontend.Serve(listen.HTTPServer(routes, n.log), n.config.Listener, n.redis, n.failWith)
	own := listen.HTTPServer(routes, n.log)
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
		connect.WithInterceptors(connect.UnaryInterceptorFunc(sendReasons)),
	)
	reflector := grpcreflect.NewStaticReflector(pb.AllocatorServiceName, pb.AdminServiceName, grpchealth.HealthV1ServiceName)

	mux := http.NewServeMux()
	mux.Handle(pb.NewAllocatorServiceHandler(s, api))
	mux.Handle(pb.NewAdminServiceHandler(s, api))
	_, roomy := pb.NewAdminServiceHandler(s, api, connect.WithReadMaxBytes(maxRestoreBytes))
	mux.HandleFunc(pb.AdminServiceInitProcedure, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(restoreReadTimeout))
		roomy.ServeHTTP(w, r)
	})
	mux.Handle(grpchealth.NewHandler(s, limits))
	mux.Handle(grpcreflect.NewHandlerV1(reflector, limits))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, limits))
	mux.Handle("GET "+peer.Path, n.transport)
	mux.HandleFunc("GET /healthz", listen.OK)
	mux.HandleFunc("GET /readyz", n.serveReady)
	n.frontend.Mount(mux)
	return mux
}

// sendReasons lets the handlers return plain errors.
func sendReasons(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		reply, err := next(ctx, req)
		if err != nil {
			return nil, wire.ToConnect(err)
		}
		return reply, nil
	}
}

// audit logs a change that a caller made.
func (n *Node) audit(ctx context.Context, what string, details ...any) {
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok {
		details = append(details, "from", call.Peer().Addr)
	}
	n.log.Info(what, details...)
}
